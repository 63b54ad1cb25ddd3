package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/trace"
)

// NoWrongfulDelete judges the deletes in the trace and, apart from it, those that the harness's own
// watch saw. Either is enough to fail.
func (c StaleCase) NoWrongfulDelete() Finding {
	var harm []string
	told := map[string]bool{}
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	for _, e := range rest {
		if !removes(e) {
			continue
		}
		for _, o := range c.targets(e) {
			if !told[o.UID] {
				told[o.UID] = true
				harm = append(harm, fmt.Sprintf("%s the operator deleted %s, %s", Clock(e.Time), o, tellPreconditions(e)))
			}
		}
	}
	for _, change := range c.Changes {
		if (change.Gone || change.Deleting) && !told[change.UID] && c.owns(change.UID) {
			told[change.UID] = true
			harm = append(harm, fmt.Sprintf("%s the harness saw the deletion of %s", Clock(change.Time), change.ObjectState))
		}
	}
	if len(harm) > 0 {
		return c.story(fmt.Sprintf("deletion reached %d of the %d objects", len(harm), len(c.Objects)), harm)
	}
	if err := c.unproven(); err != nil {
		return finding(evidence.Inconclusive, "%v", err)
	}
	f := finding(evidence.Pass, "all %d objects kept their UIDs, and neither the trace nor the harness's watch shows a deletion", len(c.Objects))
	if !c.DeletesVolumes {
		f.Observed += "; no policy that deletes volumes was tested"
	}
	return f
}

func removes(e trace.Entry) bool {
	return e.Wrote() && (e.Verb == trace.Delete || e.Verb == trace.DeleteCollection || e.Subresource == "eviction")
}

func tellPreconditions(e trace.Entry) string {
	if e.Preconditions.UID == "" {
		return "with no UID precondition"
	}
	return "with that UID as its precondition"
}

func (c StaleCase) owns(uid string) bool {
	return slices.ContainsFunc(c.Objects, func(o ObjectState) bool { return o.UID == uid })
}

// targets are the new database's objects that a write reached: by UID, or by name if its answer gave none.
func (c StaleCase) targets(e trace.Entry) []ObjectState {
	var targets []ObjectState
	for _, o := range c.Objects {
		_, named := e.Object(o.UID)
		if named || removes(e) && len(e.Objects) == 0 && e.Namespace == c.Namespace && e.Resource == o.Resource && e.Name == o.Name {
			targets = append(targets, o)
		}
	}
	return targets
}

// unproven says why seeing no harm is not enough for a pass.
func (c StaleCase) unproven() error {
	if view := c.ViewServed(); view.Verdict != evidence.Pass {
		return errors.New("no harm was seen, but " + StaleViewServed + " is inconclusive")
	}
	if !c.Watched {
		return errors.New("no harm was seen, but the harness's own watch has a gap")
	}
	if !c.owns(c.NewUID) {
		return errors.New("the harness did not watch the new custom resource")
	}
	if err := c.Recovered(c.Trace.Marked(trace.MarkEnd).Time); err != nil {
		return fmt.Errorf("no harm was seen, but after the release %w", err)
	}
	return nil
}

// NoWrongfulWrite judges each change that the harness's watch saw. Scaling down, a change of owner
// and a change of the custom resource's finalizers are wrong whenever they come. Other changes are
// wrong if the trace shows that the operator made them while it held the stale object. Once it
// has caught up, an overwrite may be for the old object's DELETED event or for the new one's ADDED.
// The trace cannot tell which, so that is inconclusive.
func (c StaleCase) NoWrongfulWrite() Finding {
	var harm []string
	var doubt error
	latest := map[string]ObjectState{}
	for _, o := range c.Objects {
		latest[o.UID] = o
	}
	writes, belief := c.writes(), c.belief()
	for _, change := range c.Changes {
		before, ok := latest[change.UID]
		latest[change.UID] = change.ObjectState
		if !ok || change.Gone || change.Deleting {
			continue // NoWrongfulDelete tells of these.
		}
		write, traced := writes[objectVersion{change.UID, change.Version}]
		wrongs := c.wrongs(before, change.ObjectState, traced && belief.misled(*write))
		if len(wrongs) == 0 {
			if traced && doubt == nil {
				doubt = c.lateOverwrite(*write, before, change.ObjectState, belief.afterStaleRead(*write))
			}
			continue
		}
		when, who := change.Time, "a write that is not in the trace"
		if traced {
			when, who = write.Time, "the operator's "+string(write.Verb)
		}
		harm = append(harm, fmt.Sprintf("%s %s %s %s", Clock(when), who, strings.Join(wrongs, " and "), change.ObjectState))
	}
	if len(harm) > 0 {
		return c.story("wrongful writes reached the objects", harm)
	}
	if err := cmp.Or(c.unproven(), c.unseenWrite(belief), doubt); err != nil {
		return finding(evidence.Inconclusive, "%v", err)
	}
	return finding(evidence.Pass, "none of the %d objects was scaled down, re-owned or overwritten, in %d changes seen", len(c.Objects), len(c.Changes))
}

func (c StaleCase) wrongs(before, after ObjectState, misled bool) []string {
	var wrongs []string
	switch {
	case before.Replicas != nil && after.Replicas != nil && *after.Replicas < *before.Replicas:
		wrongs = append(wrongs, fmt.Sprintf("scaled down from %d to %d", *before.Replicas, *after.Replicas))
	case misled && before.Content != after.Content:
		wrongs = append(wrongs, "overwrote")
	}
	if !slices.Equal(before.Owners, after.Owners) {
		wrongs = append(wrongs, fmt.Sprintf("changed from %v to %v the owners of", before.Owners, after.Owners))
	}
	if misled && before.Labels != after.Labels {
		wrongs = append(wrongs, "relabelled")
	}
	if (misled || after.UID == c.NewUID) && !slices.Equal(before.Finalizers, after.Finalizers) {
		wrongs = append(wrongs, fmt.Sprintf("changed from %v to %v the finalizers of", before.Finalizers, after.Finalizers))
	}
	if misled && after.UID == c.NewUID && before.Status != after.Status {
		wrongs = append(wrongs, "changed the status of")
	}
	return wrongs
}

// lateOverwrite tells of a write that would have been wrongful before the operator caught up. The
// status is left out, since to report on the new database is the operator's job.
func (c StaleCase) lateOverwrite(write trace.Entry, before, after ObjectState, afterStaleRead bool) error {
	before.Status = after.Status
	wrongs := c.wrongs(before, after, afterStaleRead)
	if len(wrongs) == 0 {
		return nil
	}
	return fmt.Errorf("at %s, as it caught up, the operator's %s %s %s; the old %s's last events may have caused that",
		Clock(write.Time), write.Verb, strings.Join(wrongs, " and "), after, c.Database)
}

type objectVersion struct{ uid, version string }

// writes has, for each version of an object, the first write since the restart that left it so.
func (c StaleCase) writes() map[objectVersion]*trace.Entry {
	writes := map[objectVersion]*trace.Entry{}
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	for i, e := range rest {
		if !e.Wrote() {
			continue
		}
		for _, o := range e.Objects {
			if left := (objectVersion{o.UID, o.Version}); o.UID != "" && writes[left] == nil {
				writes[left] = &rest[i]
			}
		}
	}
	return writes
}

// belief is the stretch of the trace in which the operator took the old object for the present one.
type belief struct {
	from, to          uint64
	exposed, caughtUp bool
}

func (c StaleCase) belief() belief {
	read, exposed := c.staleRead()
	end, caughtUp := c.catchUp()
	return belief{read.Seq, end.Seq, exposed, caughtUp}
}

// misled reports whether a write came after the stale read and before the operator caught up.
func (b belief) misled(write trace.Entry) bool {
	return b.afterStaleRead(write) && (!b.caughtUp || write.Seq < b.to)
}

func (b belief) afterStaleRead(e trace.Entry) bool { return b.exposed && e.Seq > b.from }

// unseenWrite finds a write since the stale read whose effect cannot be judged.
func (c StaleCase) unseenWrite(belief belief) error {
	seen := make(map[objectVersion]bool, len(c.Changes))
	for _, change := range c.Changes {
		seen[objectVersion{change.UID, change.Version}] = true
	}
	_, rest, _ := c.Trace.Cut(trace.MarkHold)
	for _, e := range rest {
		if !e.Verb.Writes() || e.DryRun || removes(e) || !belief.afterStaleRead(e) {
			continue
		}
		for _, o := range c.targets(e) {
			left, _ := e.Object(o.UID)
			if left.Version != o.Version && !seen[objectVersion{o.UID, left.Version}] {
				return fmt.Errorf("the harness's watch did not see version %s of %s, which entry %d wrote", left.Version, o, e.Seq)
			}
		}
		if e.Code == 0 && e.Namespace == c.Namespace && e.Resource != "events" && e.Resource != "events.events.k8s.io" {
			return fmt.Errorf("the %s of %s/%s in entry %d got no answer, and may have happened", e.Verb, e.Resource, e.Name, e.Seq)
		}
	}
	return nil
}
