package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/scenarios/sdk"
)

// point is the first write of one signature in a step, as the runs without a fault show it.
type point struct {
	write
	// regular says that every run made it.
	regular bool
}

func (d *deriver) points(n int) (points []point) {
	runs := make([][]write, len(d.baseline))
	for i, t := range d.baseline {
		runs[i] = writesOf(t, n)
	}
	for _, w := range runs[0] {
		same := func(other write) bool { return other.Signature() == w.Signature() }
		if slices.ContainsFunc(points, func(p point) bool { return same(p.write) }) {
			continue
		}
		p := point{w, true}
		for _, run := range runs {
			i := slices.IndexFunc(run, same)
			if p.regular = p.regular && i >= 0; i >= 0 {
				p.followed, p.substantial = p.followed || run[i].followed, p.substantial || run[i].substantial
			}
		}
		points = append(points, p)
	}
	return points
}

// disturbWrites has a crash after each write of the nth step, and each way in which that write can fail.
func (d *deriver) disturbWrites(n int) {
	replaced := replacements(d.baseline[0], n)
	for _, p := range d.points(n) {
		crash, failure := unreported, halfDone
		switch {
		case deletes(p.Entry) && slices.Contains(replaced, oracle.Key{Resource: p.Resource, Name: p.Name}):
			crash, failure = repeatsLoss, nearLoss
		case deletes(p.Entry):
			crash, failure = nearLoss, nearLoss
		case p.substantial:
			crash = halfDone
		}
		if p.Subresource == "status" {
			failure = unreported
		}
		d.addAt(p, crash, plan.Fault{Kind: plan.Crash, Step: n, After: p.Signature()}, unless(p.followed, "its reconcile writes no more after it"))
		for _, kind := range []plan.Kind{plan.ServerError, plan.LostAnswer, plan.Conflict} {
			if kind != plan.Conflict || p.Verb != trace.Create && p.Preconditions.ResourceVersion != "" {
				d.addAt(p, failure, plan.Fault{Kind: kind, Step: n, Write: p.Signature()}, "")
			}
		}
	}
}

// addAt tries each point once, in whichever workload has it first.
func (d *deriver) addAt(p point, r rank, f plan.Fault, pruned string) {
	// What is done for one member is done for each, and an operation does much the same wherever it comes.
	place := fmt.Sprint(f.Kind, d.request(f.Step), strings.TrimRight(p.Signature().String(), "0123456789"))
	if f.Kind == plan.Crash && deletes(p.Entry) {
		// But after a delete, it matters exactly what is left.
		place = fmt.Sprint(f.Kind, d.workload.Steps[:f.Step], p.Signature())
	}
	switch same, tried := d.places[place]; {
	case !p.regular:
		pruned = "the operator did not make this write in every run"
	case pruned == "" && tried:
		pruned = "it is the same point as in " + same
	}
	if name := d.add(r, f, pruned); pruned == "" {
		d.places[place] = name
	}
}

// request is what the nth step asks for, without the size, which hardly changes the operator's writes.
func (d *deriver) request(n int) string {
	step := d.workload.Steps[n-1]
	if step.Operation == sdk.OpCreate {
		return step.Operation // what its parameters add has writes of its own
	}
	shrinks := d.workload.Members(n) < d.workload.Members(n-1)
	step.Members = 0
	return fmt.Sprint(step, shrinks)
}
