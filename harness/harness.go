// Package harness runs scenarios from a Go program, built-in ones or the program's own, and seals the
// same evidence as 'assay run'. The program is then the harness whose hash the evidence records.
//
// A lab's processes are this same program, started again under other names and taken over while its
// packages are initialized. So keep side effects out of init functions and package variables.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/programs"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/runflags"
	"github.com/assay/assay/scenarios"
)

// Options are the choices of a run. The zero value qualifies the built-in operator in a new lab.
type Options struct {
	// Subject is the file of the operator's profile.
	Subject string
	// OperatorImage is a registry reference, OCI layout or archive to use in place of the profile's.
	OperatorImage string
	// Lab names a running lab to use.
	Lab string
	// Out is the folder that holds the evidence of all runs; "out" by default.
	Out string
	// Flags are any further flags of 'assay run', such as "--seed=7". They override the fields above.
	Flags []string
	// BinDir holds assay-agent, and assay-operator if that is the subject. By default it is the running
	// program's folder, or else the first on PATH, that has assay-agent.
	BinDir string
	// Progress, if set, is told each step.
	Progress io.Writer
}

// Result is a sealed run.
type Result struct {
	// Dir is the run's folder, for 'assay verify' and 'assay gate'.
	Dir       string
	Run       evidence.Run
	Scenarios []evidence.Scenario
}

// String is the summary that 'assay run' prints.
func (r *Result) String() string {
	return strings.TrimSuffix(report.Summary(r.Dir, r.Run, r.Scenarios), "\n")
}

// Run plays the scenarios and seals their evidence. The error is nil only if every one of them passed:
// one that failed, was inconclusive or was skipped is an error with the summary as its text. The result
// is nil only if nothing was sealed. When ctx ends, Run heals its faults and seals what it has.
func Run(ctx context.Context, o Options, list ...scenarios.Scenario) (*Result, error) {
	if err := validate(list); err != nil {
		return nil, err
	}
	request, err := o.request()
	if err != nil {
		return nil, err
	}
	options, err := request.ForScenarios(list)
	if err != nil {
		return nil, err
	}
	if options.Progress = o.Progress; o.Progress == nil {
		options.Progress = io.Discard
	}
	sealed, err := run.Run(ctx, options)
	if sealed == nil {
		return nil, err
	}
	result := &Result{Dir: sealed.Dir, Run: sealed.Run, Scenarios: sealed.Scenarios}
	if result.Run.Verdict != evidence.Pass {
		err = errors.Join(fmt.Errorf("the run did not pass:\n%s", result), err)
	}
	return result, err
}

func (o Options) request() (r *run.Request, err error) {
	r = run.NewRequest()
	r.Profile, r.OperatorImage, r.Out = o.Subject, o.OperatorImage, cmp.Or(o.Out, r.Out)
	r.Lab = run.Optional[string]{Value: o.Lab, Given: o.Lab != ""}
	if r.BinDir, err = programs.Dir(o.BinDir); err != nil {
		return nil, err
	}
	return r, runflags.Parse(r, o.Flags)
}
