// Package planfile reads, checks and writes the plans that users give to assay replay.
package planfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/host/version"
	"github.com/assay/assay/internal/subject/workload"
)

const (
	apiVersion = version.API
	fileKind   = "Plan"
	maxFile    = 1 << 20
)

// file is a plan as it is saved.
type file struct {
	APIVersion   string          `yaml:"apiVersion" json:"apiVersion" jsonschema:"Always assay.internal/v1alpha1."`
	Kind         string          `yaml:"kind" json:"kind" jsonschema:"Always Plan."`
	Name         string          `yaml:"name" json:"name"`
	Steps        []workload.Step `yaml:"steps" json:"steps"`
	Fault        plan.Fault      `yaml:"fault" json:"fault"`
	IgnoreStatus bool            `yaml:"ignoreStatus,omitempty" json:"ignoreStatus,omitempty" jsonschema:"True to leave the status of the custom resources out of the comparison, as assay explore does with stand-in pods."`
	Explanation  string          `yaml:"explanation,omitempty" json:"explanation,omitempty" jsonschema:"What the plan showed when it was found. A replay does not read it."`
}

// New returns the plan that injects a fault into a workload.
func New(w workload.Workload, f plan.Fault) plan.Plan {
	p := plan.Plan{Name: w.Name, Fault: f}
	for _, step := range w.Steps {
		p.Steps = append(p.Steps, plan.Step(step))
	}
	return p
}

// Workload returns a plan without its fault.
func Workload(p plan.Plan) workload.Workload {
	w := workload.Workload{Name: p.Name}
	for _, step := range p.Steps {
		w.Steps = append(w.Steps, workload.Step(step))
	}
	return w
}

// Read reads a plan's file, given the operations that the profile has.
func Read(path string, operations []string) (plan.Plan, error) {
	data, err := strictyaml.ReadFile(path, maxFile)
	if err != nil {
		return plan.Plan{}, fmt.Errorf("reading the plan: %w", err)
	}
	p, err := parse(data, operations)
	if err != nil {
		return plan.Plan{}, fmt.Errorf("%s: %s", path, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	return p, nil
}

func parse(data []byte, operations []string) (plan.Plan, error) {
	var f file
	if err := strictyaml.DecodeKind(data, apiVersion, fileKind, &f); err != nil {
		return plan.Plan{}, err
	}
	p := New(workload.Workload{Name: f.Name, Steps: f.Steps}, f.Fault)
	p.IgnoreStatus = f.IgnoreStatus
	return p, Validate(p, operations)
}

// Marshal returns the content of the plan's file.
func Marshal(p plan.Plan, explanation string) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(file{APIVersion: apiVersion, Kind: fileKind, Name: p.Name, Steps: Workload(p).Steps, Fault: p.Fault, IgnoreStatus: p.IgnoreStatus, Explanation: explanation})
	err = errors.Join(err, encoder.Close())
	return text.Bytes(), err
}

// Validate reports every mistake in a plan, given the operations that the profile has.
func Validate(p plan.Plan, operations []string) error {
	errs := []error{Workload(p).Validate(operations)}
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf("fault."+format, args...))
		}
	}
	f := p.Fault
	if f.Kind == plan.None {
		require(f == plan.Fault{Kind: plan.None}, "kind is none, which takes no other field")
		return errors.Join(errs...)
	}
	require(f.Kind.FailsWrite() || f.Write == trace.Signature{}, "write is only for the kinds conflict, server-error and lost-answer")
	require(f.Step >= 1 && f.Step <= len(p.Steps), "step is %d; give 1 to %d", f.Step, len(p.Steps))
	switch f.Kind {
	case plan.Crash:
		require(f.After.Verb.Writes(), "after.verb is %q; give create, update, patch, delete or deletecollection", f.After.Verb)
		require(f.After.Resource != "", "after.resource is missing")
		require(f.Resource == "" && f.Moment == "" && f.Until == 0, "kind is crash, which takes no resource, moment or until")
	case plan.Conflict, plan.ServerError, plan.LostAnswer:
		require(f.Write.Verb.Writes(), "write.verb is %q; give create, update, patch, delete or deletecollection", f.Write.Verb)
		require(f.Write.Resource != "", "write.resource is missing")
		require(f.Kind != plan.Conflict || f.Write.Name != "" && f.Write.Verb != trace.Create, "kind is conflict, which needs a write to an object that exists, with its name")
		require(f.Resource == "" && f.Moment == "" && f.Until == 0 && f.After == trace.Signature{}, "kind is %s, which takes no resource, moment, until or after", f.Kind)
	case plan.StaleRestart, plan.StaleLag, plan.MissedEvents:
		first := f.Step
		if f.Moment == plan.Done {
			first++
		}
		require(f.Resource != "", "resource is missing")
		require(slices.Contains([]plan.Moment{plan.Before, plan.Requested, plan.Done}, f.Moment), "moment is %q; give %s, %s or %s", f.Moment, plan.Before, plan.Requested, plan.Done)
		require(f.Until >= first && f.Until <= len(p.Steps), "until is %d; give a step from %d on, of the %d that there are", f.Until, first, len(p.Steps))
		require(f.After == trace.Signature{}, "after is only for the kind crash")
	default:
		require(false, "kind is %q; give stale-restart, stale-lag, missed-events, crash, conflict, server-error, lost-answer or none", f.Kind)
	}
	return errors.Join(errs...)
}
