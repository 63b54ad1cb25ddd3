// Package plan defines a plan, as the evidence records it: a workload, and one fault to inject into it.
package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/assay/assay/internal/check/trace"
)

// Kind is a kind of fault.
type Kind string

// The kinds.
const (
	// StaleRestart restarts the operator, after step Until, against a cache that stopped at Step.
	StaleRestart Kind = "stale-restart"
	// StaleLag holds back a running operator's watch from Step through Until.
	StaleLag Kind = "stale-lag"
	// MissedEvents breaks that watch for the same time, so that the operator has to list again.
	MissedEvents Kind = "missed-events"
	// Crash stops the operator right after one write of Step.
	Crash Kind = "crash"
	// Conflict and ServerError refuse one write of Step. LostAnswer carries it out, and answers with a timeout.
	Conflict    Kind = "conflict"
	ServerError Kind = "server-error"
	LostAnswer  Kind = "lost-answer"
	// None is for a bug that the steps show by themselves.
	None Kind = "none"
)

// FailsWrite reports whether the kind answers one write with an error.
func (k Kind) FailsWrite() bool { return k == Conflict || k == ServerError || k == LostAnswer }

// Moment is a point in a step. All are events of the workload, so they come whatever the operator does.
type Moment string

// The moments.
const (
	Before    Moment = "before"
	Requested Moment = "requested"
	Done      Moment = "done"
)

// Plan is the steps of a workload, with a fault.
type Plan struct {
	Name  string `json:"name"`
	Steps []Step `json:"steps"`
	Fault Fault  `json:"fault,omitzero"`
	// IgnoreStatus is for stand-ins, with which a status depends on when the operator tried in vain to reach them.
	IgnoreStatus bool `json:"ignoreStatus,omitempty"`
}

// Step is the record of a workload's step. It is a type of its own, so that a change to the format of
// profiles cannot change what the checkers read.
type Step struct {
	Operation string            `json:"operation"`
	Members   int               `json:"members,omitempty"`
	Params    map[string]string `json:"params,omitempty"`
}

// Fault is what goes wrong, and when. Steps are counted from 1. The zero Fault is none.
type Fault struct {
	Kind     Kind            `yaml:"kind" json:"kind" jsonschema:"stale-restart, stale-lag, missed-events, crash, conflict, server-error, lost-answer or none."`
	Resource string          `yaml:"resource,omitempty" json:"resource,omitempty" jsonschema:"The resource whose view stops, as in statefulsets.apps."`
	Step     int             `yaml:"step,omitempty" json:"step,omitempty" jsonschema:"The step in which the fault begins, counted from 1."`
	Moment   Moment          `yaml:"moment,omitempty" json:"moment,omitempty" jsonschema:"When in that step the view stops: before, requested or done."`
	Until    int             `yaml:"until,omitempty" json:"until,omitempty" jsonschema:"The last step that is taken while the view stays there."`
	After    trace.Signature `yaml:"after,omitempty" json:"after,omitzero" jsonschema:"The write of the operator after which it crashes."`
	Write    trace.Signature `yaml:"write,omitempty" json:"write,omitzero" jsonschema:"The write of the operator that fails, for conflict, server-error and lost-answer."`
}

// Name tells the fault from the others of a workload, and is fit for a file's name.
func (f Fault) Name() string {
	words := fmt.Sprintf("%s-%s-%d-%s", f.Kind, f.Resource, f.Step, f.Moment)
	if f.Kind == Crash || f.Kind.FailsWrite() {
		words = fmt.Sprintf("%s-%d-%s", f.Kind, f.Step, cmp.Or(f.After, f.Write))
	}
	return strings.TrimRight(fmt.Sprintf("%.150s", notInName.ReplaceAllString(words, "-")), "-.")
}

var notInName = regexp.MustCompile(`[^a-z0-9.]+`)

func (f Fault) String() string {
	at := map[Moment]string{Before: "before step %d", Requested: "when step %d was requested", Done: "when step %d was done"}[f.Moment]
	switch f.Kind {
	case StaleRestart:
		return fmt.Sprintf("after step %d the operator restarts against an apiserver whose cache shows %s as they were "+at, f.Until, f.Resource, f.Step)
	case StaleLag:
		return fmt.Sprintf("the operator's watch of %s stops "+at+", and catches up after step %d", f.Resource, f.Step, f.Until)
	case MissedEvents:
		return fmt.Sprintf("the operator's watch of %s breaks "+at+", and it lists them again after step %d", f.Resource, f.Step, f.Until)
	case Crash:
		return fmt.Sprintf("in step %d the operator crashes right after its request to %s", f.Step, f.After)
	case Conflict:
		return fmt.Sprintf("in step %d the operator's request to %s fails once with a conflict", f.Step, f.Write)
	case ServerError:
		return fmt.Sprintf("in step %d the operator's request to %s fails once with a server error", f.Step, f.Write)
	case LostAnswer:
		return fmt.Sprintf("in step %d the operator's request to %s is carried out, but answered with a timeout", f.Step, f.Write)
	case None:
	}
	return "no fault"
}
