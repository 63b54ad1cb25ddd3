package explore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/subject/workload"
)

// deriver collects the plans of all workloads.
type deriver struct {
	candidates []*candidate
	// places are the plans by the write that they disturb, so that each is tried once.
	places map[string]string

	workload workload.Workload
	baseline oracle.Baseline
}

// derive returns the plans of the workloads that have a baseline.
func derive(workloads []workload.Workload, baselines map[string]oracle.Baseline) []*candidate {
	d := &deriver{places: map[string]string{}}
	for _, d.workload = range workloads {
		if d.baseline = baselines[d.workload.Name]; len(d.baseline) == 0 {
			continue
		}
		for n := 1; n <= len(d.workload.Steps); n++ {
			d.staleViews(n)
			d.oldSpec(n)
			d.missedEvents(n)
			d.disturbWrites(n)
		}
	}
	return d.candidates
}

// add leaves out the steps that come after the fault, and returns the plan's name.
func (d *deriver) add(r rank, f plan.Fault, pruned string) string {
	p := planfile.New(workload.Workload{Name: fmt.Sprintf("%.40s-%s", d.workload.Name, f.Name()), Steps: d.workload.Steps[:max(f.Step, f.Until)]}, f)
	c := &candidate{Attempt: oracle.Attempt{Plan: p, Workload: d.workload.Name, Pruned: pruned, Destructive: r == repeatsLoss}, rank: r}
	if i := slices.IndexFunc(d.candidates, func(known *candidate) bool { return known.Workload == c.Workload && known.Plan.Fault == f }); i < 0 {
		d.candidates = append(d.candidates, c)
	} else if r < d.candidates[i].rank && pruned == "" {
		d.candidates[i] = c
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
	t := d.baseline[0]
	later, r := superseded(t, n), other
	switch {
	case later == 0:
		return
	// An operator that deletes an object to change it will do so again to change it back.
	case len(replacements(t, later)) > 0:
		r = repeatsLoss
	// The old spec asks it to take away what the new one added.
	case slices.ContainsFunc(t.Step(later).Objects, func(o oracle.Object) bool { return sizeOf(t, later, o.Key) > sizeOf(t, n, o.Key) }):
		r = nearLoss
	}
	d.add(r, plan.Fault{Kind: plan.StaleRestart, Resource: t.Step(n).Target.Resource, Step: n, Moment: plan.Done, Until: later}, "")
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
