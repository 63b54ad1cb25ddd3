package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
)

const (
	// The usual sizes: 4 clients at an operation every 400 ms for 200 s, and a busy operator's trace.
	usualOperations = 2000
	usualEntries    = 500
	mostGrowth      = 12
)

// benchJudge compares the CPU time of judging a recording of the usual size with one of ten times that.
func benchJudge(ctx context.Context) error {
	cases := []struct {
		name  string
		usual int
		want  evidence.Verdict
		judge func(size int, bad bool) func() []evidence.Check
	}{
		{"a good history", usualOperations, evidence.Pass, judgeHistory},
		{"a history that lost writes", usualOperations, evidence.Fail, judgeHistory},
		{"a harmless trace", usualEntries, evidence.Pass, judgeTrace},
		{"a trace of wrongful writes", usualEntries, evidence.Fail, judgeTrace},
	}
	var errs []error
	for _, c := range cases {
		small, large := c.judge(c.usual, c.want == evidence.Fail), c.judge(10*c.usual, c.want == evidence.Fail)
		// A checker that gives up early is quick at any size.
		for _, checks := range [][]evidence.Check{small(), large()} {
			if got := worst(checks); got != c.want {
				return fmt.Errorf("%s is judged %s, not %s: %v", c.name, got, c.want, checks)
			}
		}
		var usual, tenfold []time.Duration
		for range 7 {
			usual, tenfold = append(usual, cpuOf(small, 50)), append(tenfold, cpuOf(large, 5))
		}
		a, b := slices.Min(usual), slices.Min(tenfold)
		growth := b.Seconds() / a.Seconds()
		fmt.Printf("%-60s %7.1f times\n", "judge, "+c.name, growth)
		fmt.Printf("  %-58s %7.1f ms CPU\n", fmt.Sprint(c.usual, " records"), a.Seconds()*1000)
		fmt.Printf("  %-58s %7.1f ms CPU\n", fmt.Sprint(10*c.usual, " records"), b.Seconds()*1000)
		if growth > mostGrowth {
			errs = append(errs, fmt.Errorf("%s takes %.1f times as long, and the target is %d", c.name, growth, mostGrowth))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return errors.Join(errs...)
}

func worst(checks []evidence.Check) evidence.Verdict {
	for _, v := range []evidence.Verdict{evidence.Fail, evidence.Inconclusive, evidence.Skipped} {
		if slices.ContainsFunc(checks, func(c evidence.Check) bool { return c.Verdict == v }) {
			return v
		}
	}
	return evidence.Pass
}

// cpuOf returns the mean CPU time of a call, the collection of its garbage included.
func cpuOf(judge func() []evidence.Check, calls int) time.Duration {
	used := func() time.Duration {
		runtime.GC()
		var own syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own) // it fails only on bad arguments
		return time.Duration(own.Utime.Nano() + own.Stime.Nano())
	}
	before := used()
	for range calls {
		judge()
	}
	return (used() - before) / time.Duration(calls)
}

// judgeHistory has the workload's shape: four clients that tick together, lists of 16 values, and a
// fault every 40 s.
func judgeHistory(operations int, loses bool) func() []evidence.Check {
	const tick = 400 * time.Millisecond
	var h check.History
	lists := map[int64][]int64{}
	var value int64
	for i := range operations {
		op := check.Operation{Client: i % 4, Kind: check.OpRead, Start: time.Duration(i/4)*tick + time.Duration(i%4), Outcome: check.Confirmed, Member: "db-0"}
		op.End = op.Start + time.Duration(10+i*7%13)*time.Millisecond
		if i%2 == 0 {
			value++
			op.Kind, op.Value = check.OpWrite, value
		}
		op.Key = value / 16
		switch {
		case op.Kind == check.OpRead:
			op.Seen = slices.Clone(lists[op.Key])
		case value%50 == 0:
			op.Outcome = check.Ambiguous
		case !loses || value%21 != 0:
			lists[op.Key] = append(lists[op.Key], value)
		}
		if i%400 == 200 {
			h.Faults = append(h.Faults, check.FaultWindow{Kind: "pause", Target: "db-1", Start: op.Start, End: op.Start + 5*time.Second})
		}
		h.Operations = append(h.Operations, op)
	}
	// Operations are recorded as they end.
	slices.SortFunc(h.Operations, func(a, b check.Operation) int { return int(a.End - b.End) })
	for _, member := range []string{"db-0", "db-1", "db-2"} {
		h.Final = append(h.Final, check.MemberState{Member: member, Lists: lists})
	}
	return func() []evidence.Check {
		check.HistoryFigures(h)
		return check.JudgeHistory(h)
	}
}

// judgeTrace has an operator that keeps reading the old database under the held view, and writing to
// the new one's StatefulSet. Only a harmful one changes its content.
func judgeTrace(entries int, harms bool) func() []evidence.Check {
	const databases, sets = "databases.example.com", "statefulsets.apps"
	c := check.StaleCase{
		Resource: databases, Namespace: "ns", Database: "db", OldUID: "old", NewUID: "new", Watched: true,
		Objects: []check.ObjectState{{Resource: databases, Name: "db", UID: "new"}, {Resource: sets, Name: "db", UID: "set"}},
	}
	now := time.Unix(0, 0)
	add := func(e trace.Entry) {
		now = now.Add(time.Second)
		e.Seq, e.Time = uint64(len(c.Trace)+1), now
		c.Trace = append(c.Trace, e)
	}
	request := func(verb trace.Verb, resource, uid, selector string) {
		add(trace.Entry{
			Request: trace.Request{Verb: verb, Resource: resource, Namespace: "ns", LabelSelector: selector}, Code: 200,
			Objects: []trace.Object{{Name: "db", UID: uid, Version: strconv.Itoa(len(c.Trace))}},
		})
	}
	add(trace.Entry{Mark: trace.MarkStart})
	request(trace.List, databases, "new", "")
	request(trace.Create, sets, "set", "")
	add(trace.Entry{Mark: trace.MarkHold})
	request(trace.List, databases, "old", check.ProbeSelector)
	for len(c.Trace) < entries-4 {
		request(trace.List, databases, "old", "")
		change := check.ObjectChange{Time: now, ObjectState: c.Objects[1]}
		if change.Version = strconv.Itoa(len(c.Trace)); harms {
			change.Content = change.Version
		}
		request(trace.Update, sets, "set", "")
		c.Changes = append(c.Changes, change)
	}
	request(trace.List, databases, "old", check.ProbeSelector)
	add(trace.Entry{Mark: trace.MarkRelease})
	request(trace.List, databases, "new", "")
	now = now.Add(time.Minute)
	add(trace.Entry{Mark: trace.MarkEnd})

	cases := []check.StaleCase{c, c}
	cases[0].Name, cases[1].Name = check.StreamingAllowed, check.StreamingRefused
	return func() []evidence.Check {
		cases[0].Episode()
		return check.JudgeStale(cases)
	}
}
