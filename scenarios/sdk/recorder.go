package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/wait"
)

// Recorder collects a scenario's steps, checks, faults and measurements. It is safe for concurrent use.
type Recorder struct {
	env    Environment
	onStep func(step string)
	// suite is set before the scenario runs.
	suite int

	mu     sync.Mutex
	result evidence.Scenario
}

// NewRecorder starts the record of a scenario. onStep hears of each step as it begins.
func NewRecorder(scenario string, env Environment, onStep func(step string)) *Recorder {
	return &Recorder{env: env, onStep: onStep, result: evidence.Scenario{Scenario: scenario, Started: time.Now().UTC()}}
}

// Step ends the present step and begins the next.
func (r *Recorder) Step(name string) {
	r.mu.Lock()
	r.endStep()
	r.result.Steps = append(r.result.Steps, evidence.Step{Name: name, Started: time.Now().UTC()})
	r.mu.Unlock()
	r.onStep(name)
}

func (r *Recorder) endStep() {
	if n := len(r.result.Steps); n > 0 {
		r.result.Steps[n-1].Seconds = time.Since(r.result.Steps[n-1].Started).Seconds()
	}
}

// Check runs judge, records what it says under id, and reports whether that was a pass.
//
// With no error it is a pass, and observed says what earned it. A Violation is a fail. So is a *Stall,
// if the environment stayed healthy or the operator cannot start through its own fault, but never if
// the cluster refused a pod or Inconclusive has marked it. errors.ErrUnsupported skips the check. Any other error is
// inconclusive, since what was to be judged was not observed.
func (r *Recorder) Check(ctx context.Context, id, expected string, judge func() (observed string, err error)) bool {
	began := time.Now()
	observed, err := judge()
	c := evidence.Check{ID: id, Verdict: evidence.Pass, Expected: expected, Observed: observed}
	if err != nil {
		c.Verdict, c.Observed = r.blame(ctx, err)
	}
	return r.record(ctx, c, began)
}

func (r *Recorder) blame(ctx context.Context, err error) (evidence.Verdict, string) {
	var stall *Stall
	text, cause := wait.Text(err), wait.CauseOf(err)
	switch {
	case IsViolation(err):
		return evidence.Fail, err.Error()
	case errors.As(err, new(*Refusal)) && cause != nil:
		return evidence.Fail, err.Error()
	case cause != nil && cause.Blame == wait.Cluster:
		return evidence.Inconclusive, text
	case errors.As(err, &stall) && cause != nil && cause.Blame == wait.Operator:
		return evidence.Fail, text
	case errors.As(err, &stall):
		if sick := r.env.Healthy(ctx, stall.Since); sick != nil {
			return evidence.Inconclusive, fmt.Sprintf("%v; the subject may not be to blame: %v", text, sick)
		}
		return evidence.Fail, text + "; the cluster and the host stayed healthy"
	case errors.As(err, new(*Refusal)):
		return evidence.Fail, err.Error()
	case errors.Is(err, errors.ErrUnsupported):
		return evidence.Skipped, err.Error()
	}
	return evidence.Inconclusive, text
}

// Record adds a check that was judged elsewhere, such as by a checker of a recording, and reports
// whether it passed. An id may be recorded several times; it keeps the worst verdict.
func (r *Recorder) Record(ctx context.Context, c evidence.Check) bool {
	return r.record(ctx, c, time.Now().Add(-Patience))
}

// serverSider is an Environment that can add the members' side to the text of a failed connection.
type serverSider interface {
	ServerSide(ctx context.Context, failure string, since time.Time) string
}

func (r *Recorder) record(ctx context.Context, c evidence.Check, began time.Time) bool {
	// The generic checks are about containers, and quote what those have logged.
	if env, ok := r.env.(serverSider); ok && (c.Verdict == evidence.Fail || c.Verdict == evidence.Inconclusive) && !slices.Contains(evidence.GenericChecks(), c.ID) {
		c.Observed = env.ServerSide(ctx, c.Observed, began)
	}
	if c.Verdict == evidence.Fail {
		if why := r.env.Disturbed(context.WithoutCancel(ctx)); why != nil {
			c.Verdict, c.Observed = evidence.Inconclusive, fmt.Sprintf("%s; seen only after the environment broke: %v", c.Observed, why)
		}
	}
	return r.RecordEarlier(c)
}

// RecordEarlier is Record for a check that rests only on what happened before the environment broke.
func (r *Recorder) RecordEarlier(c evidence.Check) bool {
	if env, ok := r.env.(interface{ Failed(id string) }); ok && c.Verdict == evidence.Fail {
		defer env.Failed(c.ID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.find(c.ID); i >= 0 {
		r.result.Checks[i] = merge(r.result.Checks[i], c)
	} else {
		r.result.Checks = append(r.result.Checks, c)
	}
	return c.Verdict == evidence.Pass
}

func (r *Recorder) find(id string) int {
	return slices.IndexFunc(r.result.Checks, func(c evidence.Check) bool { return c.ID == id })
}

// merge ranks skipped below pass, because a check that was made only in part has not passed.
func merge(a, b evidence.Check) evidence.Check {
	worse := []evidence.Verdict{evidence.Pass, evidence.Skipped, evidence.Inconclusive, evidence.Fail}
	switch rankA, rankB := slices.Index(worse, a.Verdict), slices.Index(worse, b.Verdict); {
	case rankB > rankA:
		return b
	case rankA == rankB && a.Observed != b.Observed:
		a.Observed += "\n" + b.Observed
	}
	return a
}

// Fault records an injected fault.
func (r *Recorder) Fault(f evidence.Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Faults = append(r.result.Faults, f)
}

// Measure records a figure.
func (r *Recorder) Measure(name string, value float64, unit string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Measurements = append(r.result.Measurements, evidence.Measurement{Name: name, Value: value, Unit: unit})
}

// Problem records a reason, apart from any check, why the scenario cannot pass.
func (r *Recorder) Problem(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Problems = append(r.result.Problems, wait.Text(err))
}

// Finish returns the record, in which each of the declared checks that was never made is inconclusive.
func (r *Recorder) Finish(declared []string) evidence.Scenario {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endStep()
	for _, id := range declared {
		if r.find(id) < 0 {
			r.result.Checks = append(r.result.Checks, evidence.Check{
				ID: id, Verdict: evidence.Inconclusive, Expected: "the check is made", Observed: evidence.NotReached,
			})
		}
	}
	r.result.Seconds = time.Since(r.result.Started).Seconds()
	return r.result
}

// Passed says whether a check has been recorded, and has passed so far.
func (r *Recorder) Passed(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := r.find(id)
	return i >= 0 && r.result.Checks[i].Verdict == evidence.Pass
}

// InjectedFaults returns the faults that have been recorded.
func (r *Recorder) InjectedFaults() []evidence.Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.result.Faults)
}
