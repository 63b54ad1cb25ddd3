package explore

import (
	"slices"
	"time"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/fault/staleview"
)

// reconcileGap is the longest pause between two writes that are taken to be of one reconcile.
const reconcileGap = time.Second

// write is a request by which the operator changed something of the database.
type write struct {
	trace.Entry
	// cause is the resource of the last notable event before it: the step's request, or an object that came or
	// went. Most other events are of a status, and come so often that one precedes any write.
	cause string
	// followed says that the same reconcile, or after a delete the same step, went on to write, and
	// substantial that this was more than a status.
	followed, substantial bool
}

// writesOf returns the operator's writes in the nth step of a trial.
func writesOf(t *oracle.Trial, n int) []write {
	// An event can overtake the answer to the write that caused it.
	own := map[trace.Object]bool{}
	for _, e := range t.Trace {
		if e.Wrote() && len(e.Objects) > 0 {
			own[versionOf(e.Objects[0])] = true
		}
	}
	var writes []write
	var cause string
	step := t.Step(n)
	for _, e := range t.TraceOf(n) {
		if !staleview.Lasts(e.Resource) || t.OnLock(e) {
			continue
		}
		if e.Event != "" && len(e.Objects) > 0 && e.Objects[0].Namespace == t.Namespace {
			if o := e.Objects[0]; oracle.Version(o.Version) == step.Requested || e.Event != "MODIFIED" && !own[versionOf(o)] {
				cause = e.Resource
			}
		} else if e.Namespace == t.Namespace && e.Changed(t.Step(n-1).Settled) {
			writes = append(writes, write{Entry: e, cause: cause})
		}
	}
	for i := len(writes) - 2; i >= 0; i-- {
		next := writes[i+1]
		writes[i].followed = next.Time.Sub(writes[i].Time) < reconcileGap && next.Signature() != writes[i].Signature()
		// An operator may wait for what it deleted to go, for any time.
		writes[i].followed = writes[i].followed || deletes(writes[i].Entry)
		writes[i].substantial = writes[i].followed && (next.Subresource != "status" || next.substantial)
	}
	return writes
}

func versionOf(o trace.Object) trace.Object { return trace.Object{UID: o.UID, Version: o.Version} }

func deletes(e trace.Entry) bool { return e.Verb == trace.Delete || e.Verb == trace.DeleteCollection }

// sizeOf returns the replicas that the nth step left an object with, or -1 if it is not there.
func sizeOf(t *oracle.Trial, n int, key oracle.Key) int {
	o, exists := t.Step(n).Find(key)
	if !exists {
		return -1
	}
	replicas, _ := o.Replicas()
	return replicas
}

// replacements returns the objects that the operator deleted in the nth step, and that are there again at its end.
func replacements(t *oracle.Trial, n int) (keys []oracle.Key) {
	for _, w := range writesOf(t, n) {
		key := oracle.Key{Resource: w.Resource, Name: w.Name}
		// To delete a pod is to restart it.
		if _, there := t.Step(n).Find(key); deletes(w.Entry) && there && key.Resource != "pods" {
			keys = append(keys, key)
		}
	}
	return keys
}

// losses returns the objects that the nth step deleted or shrank, and the first later step that undoes
// any of that, or 0.
func losses(t *oracle.Trial, n int) (lost []oracle.Key, undone int) {
	size := func(step int, key oracle.Key) int { return sizeOf(t, step, key) }
	for _, o := range t.Step(n - 1).Objects {
		if size(n, o.Key) < size(n-1, o.Key) {
			lost = append(lost, o.Key)
		}
	}
	for later := n + 1; later <= len(t.Steps); later++ {
		if slices.ContainsFunc(lost, func(key oracle.Key) bool { return size(later, key) > size(n, key) }) {
			return lost, later
		}
	}
	return lost, 0
}

// superseded returns the first later step that leaves the target of the nth with another spec or UID, or 0.
func superseded(t *oracle.Trial, n int) int {
	target := t.Step(n).Target
	if _, exists := t.Step(n).Find(target); !exists {
		return 0
	}
	for later := n + 1; later <= len(t.Steps); later++ {
		if _, exists := t.Step(later).Find(target); exists && t.Step(later).Target == target && t.Step(later).Requested > 0 {
			return later
		}
	}
	return 0
}

// wasNotified reports whether the operator's watch of a resource gave it a change that matches, in the steps
// from first to last.
func wasNotified(t *oracle.Trial, resource string, first, last int, matches func(trace.Object) bool) bool {
	for n := first; n <= last; n++ {
		if _, ok := t.TraceOf(n).First(func(e trace.Entry) bool {
			return t.Reads(e, resource) && e.Event != "" && len(e.Objects) > 0 && e.Objects[0].Namespace == t.Namespace && matches(e.Objects[0])
		}); ok {
			return true
		}
	}
	return false
}

// readsUncached reports whether the operator asked the apiserver for a resource once the workload had begun.
func readsUncached(t *oracle.Trial, resource string) bool {
	_, rest, _ := t.Trace.Cut(trace.MarkStep)
	_, ok := rest.First(func(e trace.Entry) bool {
		return t.Reads(e, resource) && e.Verb != trace.Watch && e.ResourceVersion == ""
	})
	return ok
}
