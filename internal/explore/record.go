package explore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/explore/trial"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	trialTimeout = 20 * time.Minute
	// FindingsDir holds a plan for each finding, inside the scenario's folder.
	FindingsDir = "findings"
)

// The measurements that count the plans.
const (
	Tried  = "plans.tried"
	Pruned = "plans.pruned"
	Left   = "plans.left"
)

// idle is how long a step without a fault may stand still, with every pod ready, before its workload is given up.
const idle = 45 * time.Second

// trialRun is a trial to be made.
type trialRun struct {
	plan plan.Plan
	how  trial.Trial
	by   staleview.Way
	// deadline, if set, ends its steps.
	deadline time.Time
	// played, if set, is called under the lock when only the clean-up is left.
	played func(*oracle.Trial)
}

// try runs one trial in a fixture of its own, with a folder inside the exploration's, and gives its slot back.
func (e *explorer) try(ctx context.Context, r trialRun) *oracle.Trial {
	e.mu.Lock()
	e.trials++
	r.plan.IgnoreStatus = e.ignoresStatus()
	record := &oracle.Trial{ID: fmt.Sprintf("%03d", e.trials), Plan: r.plan}
	e.mu.Unlock()
	e.say(fmt.Sprintf("trial %s: %s", record.ID, r.plan.Name))
	leave := sync.OnceFunc(func() { e.locked(func() { e.slots.free++ }) })
	defer leave()

	run, folder := *e.run, path.Join(e.Name(), oracle.TrialDir(record.ID))
	run.StaleBy, r.how.Record, r.how.Key = r.by, record, e.key
	r.how.Pause, _ = run.Subject.Pause() // the profile is valid
	play := func(ctx context.Context, t *sdk.T, f *fixture.Fixture) error {
		if !r.deadline.IsZero() {
			var cut context.CancelCauseFunc
			ctx, cut = context.WithCancelCause(ctx)
			defer cut(nil)
			defer time.AfterFunc(time.Until(r.deadline), func() { cut(errBudget) }).Stop()
			f.Operations.Idle = idle + r.how.Pause
		}
		err := r.how.Run(ctx, t, f)
		// Trouble during the clean-up does not undo what the trial saw.
		trouble := e.run.Pressure.Disturbed(context.WithoutCancel(ctx))
		record.Disturbed = trouble != nil
		if r.played != nil {
			e.locked(func() { r.played(record) })
		}
		if run.Subject.Install.TrialsSideBySide() {
			leave() // the clean-up mostly waits
		}
		if err != nil && errors.Is(context.Cause(ctx), errBudget) {
			err = fmt.Errorf("%w: %s", errBudget, err.Error())
		}
		return errors.Join(err, trouble)
	}
	result, containers, err := run.PlayTrial(ctx, folder, trialTimeout, play)
	e.mergeChecks(record, result)

	var lines bytes.Buffer
	err = errors.Join(err, record.Trace.Write(&lines), e.run.Evidence.WriteFile(path.Join(folder, check.TraceFile), lines.Bytes()),
		save(e, path.Join(folder, oracle.TrialFile), record))
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil {
		e.unsaved = true
		e.recorder.Problem(fmt.Errorf("saving trial %s: %w", record.ID, err))
	}
	// 'assay verify' looks for one list of containers for the whole.
	e.containers.Add(containers, oracle.TrialDir(record.ID))
	e.record.Trials[record.ID] = record
	return record
}

// ignoresStatus lets a replay judge as the run did that saved its plan.
func (e *explorer) ignoresStatus() bool {
	if e.Replay != nil {
		return e.Replay.IgnoreStatus
	}
	return e.run.Subject.StandIns && len(e.run.Subject.RealContainers) == 0
}

// mergeChecks notes what the trial's own checks said, and makes those that every scenario gets count for the whole.
func (e *explorer) mergeChecks(record *oracle.Trial, result evidence.Scenario) {
	problems := result.Problems
	for _, made := range result.Checks {
		failed := made.Verdict == evidence.Fail
		switch made.ID {
		case oracle.Converges, oracle.DataIntact:
			if !failed {
				problems = append(problems, made.Observed)
			} else if made.ID == oracle.DataIntact {
				record.LostData = made.Observed
			} else {
				record.Stalled = made.Observed
			}
			continue
		case "operator.no-crash":
			if failed {
				record.Crashed = made.Observed
			}
			if failed && record.Plan.Fault.Kind == "" {
				record.Bug = cmp.Or(record.Bug, record.Crashed)
			}
		case "cleanup.complete":
			if failed {
				// It counts against the operator once it replays.
				record.Stalled, made.Verdict = cmp.Or(record.Stalled, made.Observed), evidence.Inconclusive
			}
		}
		if made.Verdict == evidence.Pass {
			made.Observed = "that held in every trial"
		} else {
			made.Observed = "trial " + record.ID + ": " + made.Observed
		}
		e.recorder.RecordEarlier(made)
	}
	record.Problem = strings.Join(problems, "; ")
	if proof, err := record.Fired(); err == nil {
		e.recorder.Fault(evidence.Fault{
			Kind: string(record.Plan.Fault.Kind), Target: record.Plan.Name + ", trial " + record.ID, Proofs: []string{proof},
			Start: record.Trace.Marked(trace.MarkHold).Time, End: record.Trace.Marked(trace.MarkRelease).Time,
		})
	}
}

func save[T any](e *explorer, name string, record T) error {
	data, err := json.MarshalIndent(record, "", " ")
	if err != nil {
		return err
	}
	return e.run.Evidence.WriteFile(name, append(data, '\n'))
}

// conclude judges and saves the whole.
func (e *explorer) conclude(ctx context.Context) evidence.Scenario {
	// A trial during which the environment broke has no say in these.
	for _, made := range e.record.Judge() {
		e.recorder.RecordEarlier(made)
	}
	errs := []error{save(e, path.Join(e.Name(), oracle.ExplorationFile), e.record), save(e, path.Join(e.Name(), check.ContainersFile), e.containers)}
	operator, _ := evidence.Run{Images: e.run.Images}.Image(evidence.RoleOperator)
	for _, r := range e.record.Results() {
		if len(r.Symptoms) > 0 {
			errs = append(errs, e.saveFinding(r.Plan, r.Explain(operator.Manifest, stepsOf(r.Plan)...)))
		}
	}
	for _, bug := range e.record.Bugs() {
		p := planfile.New(e.trackOf(bug.Workload).Workload, plan.Fault{Kind: plan.None})
		p.Name = faultlessName(p.Name)
		errs = append(errs, e.saveFinding(p, bug.Explain(operator.Manifest, stepsOf(p)...)))
	}
	e.unsaved = e.unsaved || errors.Join(errs...) != nil
	if ctx.Err() != nil {
		errs = append(errs, fmt.Errorf("stopped: %w", context.Cause(ctx)))
	}
	if err := errors.Join(errs...); err != nil {
		e.recorder.Problem(err)
	}
	tried, pruned, left := e.record.Counts()
	e.recorder.Measure(Tried, float64(tried), "plans")
	e.recorder.Measure(Pruned, float64(pruned), "plans")
	e.recorder.Measure(Left, float64(left), "plans")
	if tried > 0 {
		e.recorder.Measure("plans.wall-time-each", time.Since(e.began).Seconds()/float64(tried), "s")
	}
	result := e.recorder.Finish(nil)
	if e.unsaved {
		result.Checks = check.Unsaved(result.Checks)
	}
	return result
}

// faultlessName is that of the finding of a workload that needs no fault.
func faultlessName(workload string) string {
	return fmt.Sprintf("%.150s-no-fault", strings.TrimSuffix(workload, "-no-fault"))
}

func stepsOf(p plan.Plan) (steps []string) {
	for _, step := range planfile.Workload(p).Steps {
		steps = append(steps, step.String())
	}
	return steps
}

func (e *explorer) saveFinding(p plan.Plan, explanation string) error {
	p.IgnoreStatus = e.ignoresStatus()
	data, err := planfile.Marshal(p, explanation)
	return errors.Join(err, e.run.Evidence.WriteFile(path.Join(e.Name(), FindingsDir, p.Name+".yaml"), data))
}
