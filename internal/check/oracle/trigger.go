package oracle

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

// Fired returns the proof that the plan's fault took effect, or says what is missing from it.
func (t *Trial) Fired() (string, error) {
	f := t.Plan.Fault
	_, rest, began := t.Trace.Cut(trace.MarkHold)
	held, after, ended := rest.Cut(trace.MarkRelease)
	if !began {
		return "", errors.New("the workload did not come as far as the fault")
	}
	if f.Kind == plan.Crash {
		before, _, cut := held.Cut(trace.MarkCut)
		if !cut || len(before) == 0 {
			return "", fmt.Errorf("in step %d the operator made no request to %s", f.Step, f.After)
		}
		return fmt.Sprintf("%s the operator was cut off, after its request to %s", check.Clock(held.Marked(trace.MarkCut).Time), f.After), nil
	}
	if f.Kind.FailsWrite() {
		return t.failedWrite(held)
	}
	if !ended {
		return "", errors.New("the view was not held to the end")
	}
	if !slices.ContainsFunc(t.Changes, func(c Change) bool { return c.Resource == f.Resource && t.withheld(c.Version) }) {
		return "", fmt.Errorf("no %s changed while the view was held, so it hid nothing", f.Resource)
	}
	if f.Kind == plan.StaleRestart {
		return t.restarted(held)
	}
	proof, err := t.lagged(after)
	if _, onTime := t.TraceOf(f.Until).First(func(e trace.Entry) bool { return e.Mark == trace.MarkRelease }); !onTime && err == nil {
		proof += fmt.Sprintf(", before step %d, since the operator did not finish the step before on that view", f.Until)
	}
	return proof, err
}

func (t *Trial) failedWrite(held trace.Trace) (string, error) {
	f := t.Plan.Fault
	code, how := map[plan.Kind]int{plan.Conflict: http.StatusConflict, plan.ServerError: http.StatusInternalServerError}[f.Kind], "was refused"
	if f.Kind == plan.LostAnswer {
		how = "was carried out, and its answer lost"
	}
	before, _, failed := held.Cut(trace.MarkFail)
	if _, made := before.First(func(e trace.Entry) bool {
		return e.Signature() == f.Write && (e.Code == code || f.Kind == plan.LostAnswer && e.Wrote())
	}); !failed || !made {
		return "", fmt.Errorf("in step %d the operator made no request to %s", f.Step, f.Write)
	}
	return fmt.Sprintf("%s its request to %s %s", check.Clock(held.Marked(trace.MarkFail).Time), f.Write, how), nil
}

func (t *Trial) withheld(version uint64) bool { return version > t.Held && version <= t.Released }

// Reads reports whether an entry belongs to a read by the operator that covers a resource in the trial's namespace.
func (t *Trial) Reads(e trace.Entry, resource string) bool {
	return e.Verb.Reads() && e.Resource == resource && (e.Namespace == "" || e.Namespace == t.Namespace) && e.LabelSelector != check.ProbeSelector
}

// Resumed returns nil once entries show a restarted operator at work: it has read something of the
// database and, if it stands for election, has been elected.
func (t *Trial) Resumed(entries trace.Trace) error {
	before, _, _ := t.Trace.Cut(trace.MarkHold)
	leads := func(e trace.Entry) bool { return t.OnLock(e) && e.Wrote() && e.Verb != trace.Delete }
	if _, elects := before.First(leads); elects {
		if _, elected := entries.First(leads); !elected {
			return errors.New("the restarted operator has not taken its lease")
		}
	}
	if _, read := entries.First(func(e trace.Entry) bool { return t.Reads(e, t.Step(1).Target.Resource) && e.Succeeded() }); !read {
		return fmt.Errorf("the restarted operator has not read %s", t.Step(1).Target.Resource)
	}
	return nil
}

func (t *Trial) restarted(held trace.Trace) (string, error) {
	resource, probes := t.Plan.Fault.Resource, 0
	old := func(e trace.Entry) bool {
		return e.Verb == trace.List && e.Resource == resource && e.Succeeded() && e.Version != "" && Version(e.Version) <= t.Held
	}
	for _, e := range held {
		if e.LabelSelector == check.ProbeSelector && old(e) {
			probes++
		}
	}
	if probes < 2 {
		return "", fmt.Errorf("the harness's own lists do not show %s held at version %d from the restart to the release", resource, t.Held)
	}
	if err := t.Resumed(held); err != nil {
		return "", err
	}
	if e, ok := held.First(func(e trace.Entry) bool { return t.Reads(e, resource) && old(e) }); ok {
		return fmt.Sprintf("%s its list of %s at resourceVersion %q was served version %s, when the cluster was past it: %s",
			check.Clock(e.Time), resource, e.ResourceVersion, e.Version, served(e)), nil
	}
	// A watch that begins with the objects' states was served the past if any of them has changed since.
	if e, ok := held.First(func(e trace.Entry) bool { return t.Reads(e, resource) && e.ResourceVersion == "0" && e.Succeeded() }); ok {
		if e.Verb == trace.List {
			return "", fmt.Errorf("the operator's list in entry %d would have taken the past, but was not served it", e.Seq)
		}
		return fmt.Sprintf("%s it began to %s %s at resourceVersion \"0\", from the held cache", check.Clock(e.Time), e.Verb, resource), nil
	}
	return fmt.Sprintf("the view was held, and the restarted operator asked for no %s from a cache", resource), nil
}

func served(e trace.Entry) string {
	if len(e.Objects) == 0 {
		return "none"
	}
	o := e.Objects[0]
	text := fmt.Sprintf("%s (UID %s)", o.Name, o.UID)
	if o.Deleting {
		text += ", being deleted"
	}
	if more := len(e.Objects) - 1; more > 0 {
		text += fmt.Sprintf(", and %d more", more)
	}
	return text
}

func (t *Trial) lagged(after trace.Trace) (string, error) {
	f := t.Plan.Fault
	if _, watches := t.Trace.First(func(e trace.Entry) bool { return t.Reads(e, f.Resource) && e.Verb == trace.Watch }); !watches {
		return fmt.Sprintf("the view was held, and the operator does not watch %s", f.Resource), nil
	}
	if f.Kind == plan.MissedEvents {
		lost, ok := after.First(func(e trace.Entry) bool { return t.Reads(e, f.Resource) && e.Code == http.StatusGone })
		list, listed := after.First(func(e trace.Entry) bool {
			return e.Seq > lost.Seq && t.Reads(e, f.Resource) && e.Succeeded() && (e.Verb == trace.List || e.Streaming || e.Verb == trace.Watch && Version(e.ResourceVersion) == 0)
		})
		if !ok || !listed {
			return "", fmt.Errorf("the operator has not lost its watch of %s and listed them again", f.Resource)
		}
		return fmt.Sprintf("%s its watch of %s expired at version %d, and at %s it listed them again", check.Clock(lost.Time), f.Resource, t.Held, check.Clock(list.Time)), nil
	}
	e, late := after.First(func(e trace.Entry) bool {
		return t.Reads(e, f.Resource) && e.Event != "" && len(e.Objects) > 0 && t.withheld(Version(e.Objects[0].Version))
	})
	if !late {
		return "", fmt.Errorf("no event of %s reached the operator late", f.Resource)
	}
	return fmt.Sprintf("%s its watch of %s, held at version %d since %s, moved on", check.Clock(e.Time), f.Resource, t.Held, check.Clock(t.Trace.Marked(trace.MarkHold).Time)), nil
}

// Version reads a resourceVersion. One that is no number is 0.
func Version(text string) uint64 {
	version, _ := strconv.ParseUint(text, 10, 64)
	return version
}
