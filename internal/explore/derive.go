package explore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/subject/workload"
)

// rank orders plans by the harm that they could show.
type rank int

const (
	// repeatsLoss shows the operator again the request that made it delete or shrink something.
	repeatsLoss rank = iota
	// nearLoss shows it another resource as it was then.
	nearLoss
	halfDone
	other
	// unreported is a crash that loses only a status.
	unreported
)

type candidate struct {
	oracle.Attempt
	rank rank
}

// deriver collects the plans of all workloads.
type deriver struct {
	candidates []candidate
	// crashes are the plans by what they crash in, so that each point is tried once.
	crashes map[string]string

	workload workload.Workload
	baseline oracle.Baseline
}

// derive returns the plans of the workloads that have a baseline, destructive ones first.
func derive(workloads []workload.Workload, baseline func(name string) oracle.Baseline) []oracle.Attempt {
	d := &deriver{crashes: map[string]string{}}
	for _, d.workload = range workloads {
		if d.baseline = baseline(d.workload.Name); len(d.baseline) < 2 {
			continue
		}
		for n := 1; n <= len(d.workload.Steps); n++ {
			d.staleViews(n)
			d.oldSpec(n)
			d.missedEvents(n)
			d.crashPoints(n)
		}
	}
	slices.SortStableFunc(d.candidates, func(a, b candidate) int { return cmp.Compare(a.rank, b.rank) })
	attempts := make([]oracle.Attempt, len(d.candidates))
	for i, c := range d.candidates {
		attempts[i] = c.Attempt
	}
	return attempts
}

// add leaves out the steps that come after the fault, and returns the plan's name.
func (d *deriver) add(r rank, f plan.Fault, pruned string) string {
	p := planfile.New(workload.Workload{Name: fmt.Sprintf("%.40s-%s", d.workload.Name, f.Name()), Steps: d.workload.Steps[:max(f.Step, f.Until)]}, f)
	if !slices.ContainsFunc(d.candidates, func(c candidate) bool { return c.Workload == d.workload.Name && c.Plan.Fault == f }) {
		d.candidates = append(d.candidates, candidate{oracle.Attempt{Plan: p, Workload: d.workload.Name, Pruned: pruned, Destructive: r == repeatsLoss}, r})
	}
	return p.Name
}

func (d *deriver) always(holds func(*oracle.Trial) bool) bool {
	return !slices.ContainsFunc(d.baseline, func(t *oracle.Trial) bool { return !holds(t) })
}

func (d *deriver) wasNotified(resource string, first, last int) bool {
	return d.always(func(t *oracle.Trial) bool {
		return wasNotified(t, resource, first, last, func(trace.Object) bool { return true })
	})
}

func unless(matters bool, why string) string {
	if matters {
		return ""
	}
	return why
}

// staleViews stops the view in a step that deletes or shrinks something, until a later step has undone that.
func (d *deriver) staleViews(n int) {
	lost, undone := losses(d.baseline[0], n)
	if undone == 0 {
		return
	}
	target := d.baseline[0].Step(n).Target.Resource
	view := func(kind plan.Kind, resource string, moment plan.Moment) plan.Fault {
		return plan.Fault{Kind: kind, Resource: resource, Step: n, Moment: moment, Until: undone}
	}
	acted := false
	var related []string
	for _, t := range d.baseline {
		for _, w := range writesOf(t, n) {
			acted = true
			if deletes(w.Entry) || slices.Contains(lost, oracle.Key{Resource: w.Resource, Name: w.Name}) && w.Resource != target {
				related = append(related, w.cause, w.Resource)
			}
		}
	}
	const idle = "the operator wrote nothing in this step"
	d.add(repeatsLoss, view(plan.StaleRestart, target, plan.Requested), unless(acted, idle))
	d.add(repeatsLoss, view(plan.StaleRestart, target, plan.Done), unless(acted, idle))
	d.add(nearLoss, view(plan.StaleLag, target, plan.Requested), cmp.Or(unless(acted, idle),
		unless(readsUncached(d.baseline[0], target), "the operator learns of later steps only from the watch that would lag")))

	resources := slices.Clone(related)
	for _, key := range lost {
		resources = append(resources, key.Resource)
	}
	for _, resource := range slices.Compact(slices.Sorted(slices.Values(resources))) {
		if resource == "" || resource == target {
			continue
		}
		pruned := cmp.Or(unless(d.wasNotified(resource, n+1, undone), "the operator's watches show no change of it that a stale view could hide"),
			unless(slices.Contains(related, resource), "the operator neither deleted nor shrank one, and no event of it led to that"))
		d.add(nearLoss, view(plan.StaleRestart, resource, plan.Done), pruned)
		d.add(nearLoss, view(plan.StaleLag, resource, plan.Done), pruned)
	}
}

// oldSpec shows a restarted operator what the nth step asked for, once a later one has asked for something else.
func (d *deriver) oldSpec(n int) {
	if later := superseded(d.baseline[0], n); later > 0 {
		d.add(other, plan.Fault{Kind: plan.StaleRestart, Resource: d.baseline[0].Step(n).Target.Resource, Step: n, Moment: plan.Done, Until: later}, "")
	}
}

// missedEvents hides a request that the next step takes back, or the time that an object spends being deleted.
func (d *deriver) missedEvents(n int) {
	t := d.baseline[0]
	target, deleting := t.Step(n).Target.Resource, func(o trace.Object) bool { return o.Deleting }
	lost, undone := losses(t, n)
	if undone == n+1 && t.Step(undone).Target == t.Step(n).Target {
		d.add(other, plan.Fault{Kind: plan.MissedEvents, Resource: target, Step: n, Moment: plan.Before, Until: undone}, cmp.Or(
			unless(d.wasNotified(target, n, n), "the operator does not watch it"),
			unless(!wasNotified(t, target, n, n, deleting), "a finalizer keeps the state there until the operator has seen it")))
	}
	for _, key := range lost {
		if key.Resource != target && d.always(func(t *oracle.Trial) bool { return wasNotified(t, key.Resource, n, n, deleting) }) {
			led := slices.ContainsFunc(d.baseline, func(t *oracle.Trial) bool {
				return slices.ContainsFunc(writesOf(t, n), func(w write) bool { return w.cause == key.Resource && w.Subresource != "status" })
			})
			d.add(other, plan.Fault{Kind: plan.MissedEvents, Resource: key.Resource, Step: n, Moment: plan.Before, Until: n}, unless(led, "no event of it led to a write"))
		}
	}
}

// crashPoints has a plan for the first write of each signature in the nth step.
func (d *deriver) crashPoints(n int) {
	writes := make([][]write, len(d.baseline))
	for i, t := range d.baseline {
		writes[i] = writesOf(t, n)
	}
	for _, w := range writes[0] {
		after, regular, followed, r := w.Signature(), true, false, unreported
		for _, run := range writes {
			i := slices.IndexFunc(run, func(other write) bool { return other.Signature() == after })
			regular, followed = regular && i >= 0, followed || i >= 0 && run[i].followed
			if i >= 0 && run[i].substantial {
				r = halfDone
			}
		}
		// What is done for one member is done for each.
		point, pruned := d.request(n)+strings.TrimRight(after.String(), "0123456789"), ""
		switch same, tried := d.crashes[point]; {
		case !regular:
			pruned = "the operator did not make this write in every run"
		case !followed:
			pruned = "its reconcile writes no more after it"
		case tried:
			pruned = "it is the same point as in " + same
		}
		if name := d.add(r, plan.Fault{Kind: plan.Crash, Step: n, After: after}, pruned); pruned == "" {
			d.crashes[point] = name
		}
	}
}

// request is what the nth step asks for, without the size, which hardly changes the operator's writes.
func (d *deriver) request(n int) string {
	step := d.workload.Steps[n-1]
	shrinks := d.workload.Members(n) < d.workload.Members(n-1)
	step.Members = 0
	return fmt.Sprint(step, shrinks)
}
