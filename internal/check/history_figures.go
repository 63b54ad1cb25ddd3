package check

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
)

// PrimaryTerm is a stretch in which one member confirmed the writes, from its first to its last.
type PrimaryTerm struct {
	Member     string
	Start, End time.Duration
}

// Primaries returns the primaries in turn, as the clients saw them.
func Primaries(h History) []PrimaryTerm {
	var terms []PrimaryTerm
	for _, write := range h.Confirmed(OpWrite) {
		if len(terms) == 0 || terms[len(terms)-1].Member != write.Member {
			terms = append(terms, PrimaryTerm{Member: write.Member, Start: write.End})
		}
		terms[len(terms)-1].End = write.End
	}
	return terms
}

// LongestWriteOutage returns the longest time without a confirmed write, between the start of the
// first write and the end of the last, whatever their outcomes.
func LongestWriteOutage(h History) time.Duration {
	var marks []time.Duration
	first, last := time.Duration(math.MaxInt64), time.Duration(math.MinInt64)
	for _, op := range h.Operations {
		if op.Kind != OpWrite {
			continue
		}
		first, last = min(first, op.Start), max(last, op.End)
		if op.Outcome == Confirmed {
			marks = append(marks, op.End)
		}
	}
	if last < first {
		return 0
	}
	marks = append(marks, first, last)
	slices.Sort(marks)
	var longest time.Duration
	for i := 1; i < len(marks); i++ {
		longest = max(longest, marks[i]-marks[i-1])
	}
	return longest
}

// HistoryFigures returns the time to a new primary after each fault that was followed by one, the
// longest write outage, latency percentiles of the confirmed operations, and LossFigures.
func HistoryFigures(h History) []evidence.Measurement {
	figures := append(electionFigures(h), evidence.Measurement{
		Name: "longest write outage", Value: LongestWriteOutage(h).Round(time.Millisecond).Seconds(), Unit: "s",
	})
	for _, kind := range []OperationKind{OpWrite, OpRead} {
		figures = append(figures, latencyFigures(kind, h.Confirmed(kind))...)
	}
	return append(figures, LossFigures(h)...)
}

// electionFigures puts a change of primary down to a fault unless the old primary confirmed a write
// after the fault had ended, or the next fault had begun.
func electionFigures(h History) []evidence.Measurement {
	var figures []evidence.Measurement
	writes := h.Confirmed(OpWrite)
	faults := byStart(h.Faults)
	for i, fault := range faults {
		before := endingIn(writes, math.MinInt64, fault.Start)
		if len(before) == 0 {
			continue
		}
		next := time.Duration(math.MaxInt64)
		if i+1 < len(faults) {
			next = faults[i+1].Start
		}
		for _, write := range endingIn(writes, fault.Start, next) {
			if write.Member != before[len(before)-1].Member {
				seconds := (write.End - fault.Start).Round(time.Millisecond).Seconds()
				figures = append(figures, evidence.Measurement{Name: "time to a new primary after " + fault.name(), Value: seconds, Unit: "s"})
				break
			}
			if write.End > fault.End {
				break
			}
		}
	}
	return figures
}

func latencyFigures(kind OperationKind, ops []Operation) []evidence.Measurement {
	if len(ops) == 0 {
		return nil
	}
	latencies := make([]time.Duration, len(ops))
	for i, op := range ops {
		latencies[i] = op.End - op.Start
	}
	slices.Sort(latencies)
	var figures []evidence.Measurement
	for _, percent := range []int{50, 95, 99} {
		nearestRank := (len(latencies)*percent + 99) / 100
		figures = append(figures, evidence.Measurement{
			Name:  fmt.Sprintf("%s latency p%d", kind, percent),
			Value: float64(latencies[nearestRank-1].Microseconds()) / 1000,
			Unit:  "ms",
		})
	}
	return figures
}
