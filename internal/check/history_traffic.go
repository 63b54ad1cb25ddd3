package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/assay/assay/evidence"
)

// The least traffic with which a history says something about a fault.
const (
	// MinConfirmed is the number of confirmed writes, and of confirmed reads, before and after it.
	MinConfirmed = 5
	// MinAttempted is the number of operations during it. A fault may stop all of them from
	// succeeding, so any outcome counts.
	MinAttempted = 3
)

// EnoughTraffic judges whether clients were at work before, during and after each fault. Too little
// traffic says nothing against the subject, so the verdict is never a failure.
func EnoughTraffic(h History) evidence.Check {
	writes, reads := h.Confirmed(OpWrite), h.Confirmed(OpRead)
	var thin []string
	for _, gap := range calmPeriods(h.Faults) {
		if w, r := len(endingIn(writes, gap.start, gap.end)), len(endingIn(reads, gap.start, gap.end)); min(w, r) < MinConfirmed {
			thin = append(thin, fmt.Sprintf("%d confirmed writes and %d confirmed reads %s", w, r, gap.name))
		}
	}
	attempted := overlapCounter(h.Operations)
	for _, fault := range h.Faults {
		if n := attempted(fault.Start, fault.End); n < MinAttempted {
			thin = append(thin, fmt.Sprintf("%d operations during %s", n, fault.name()))
		}
	}
	if len(thin) > 0 {
		return enoughTraffic.Result(evidence.Inconclusive, "only "+firstFew(thin, "; "))
	}
	return enoughTraffic.Result(evidence.Pass, fmt.Sprintf("%d operations, with %d confirmed writes and %d confirmed reads, around %d faults",
		len(h.Operations), len(writes), len(reads), len(h.Faults)))
}

func (f FaultWindow) name() string { return f.Kind + " of " + f.Target }

type calmPeriod struct {
	name       string
	start, end time.Duration
}

// calmPeriods returns the stretches in which no fault held. Faults that overlap have none between them.
func calmPeriods(faults []FaultWindow) []calmPeriod {
	var periods []calmPeriod
	open := calmPeriod{name: "in all", start: math.MinInt64, end: math.MaxInt64}
	for _, fault := range byStart(faults) {
		if fault.Start > open.start {
			periods = append(periods, calmPeriod{"before " + fault.name(), open.start, fault.Start})
		}
		if fault.End > open.start {
			open.name, open.start = "after "+fault.name(), fault.End
		}
	}
	return append(periods, open)
}

func byStart(faults []FaultWindow) []FaultWindow {
	return slices.SortedStableFunc(slices.Values(faults), func(a, b FaultWindow) int { return cmp.Compare(a.Start, b.Start) })
}

// endingIn returns the operations that ended after from and no later than to, given some in the order of their ends.
func endingIn(ops []Operation, from, to time.Duration) []Operation {
	ops = ops[sort.Search(len(ops), func(i int) bool { return ops[i].End > from }):]
	return ops[:sort.Search(len(ops), func(i int) bool { return ops[i].End > to })]
}

// overlapCounter returns a function that counts the operations in flight at some time in a window.
func overlapCounter(ops []Operation) func(from, to time.Duration) int {
	starts, ends := make([]time.Duration, len(ops)), make([]time.Duration, len(ops))
	for i, op := range ops {
		starts[i], ends[i] = op.Start, op.End
	}
	slices.Sort(starts)
	slices.Sort(ends)
	return func(from, to time.Duration) int {
		begun := sort.Search(len(starts), func(i int) bool { return starts[i] > to })
		over := sort.Search(len(ends), func(i int) bool { return ends[i] >= from })
		return begun - over
	}
}
