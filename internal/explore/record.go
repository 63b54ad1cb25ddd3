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
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/explore/trial"
	"github.com/assay/assay/internal/fault/staleview"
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

// try runs one trial in a fixture of its own, with a folder inside the exploration's, and returns its id.
func (e *explorer) try(ctx context.Context, p plan.Plan, how trial.Trial, by staleview.Way) string {
	e.mu.Lock()
	e.trials++
	record := &oracle.Trial{ID: fmt.Sprintf("%03d", e.trials), Plan: p}
	e.mu.Unlock()
	e.say(fmt.Sprintf("trial %s: %s", record.ID, p.Name))

	run, folder := *e.run, path.Join(e.Name(), oracle.TrialDir(record.ID))
	run.StaleBy = by
	play := func(ctx context.Context, t *sdk.T, host staleview.Host) error {
		how.Record, how.Key = record, e.key
		err := how.Run(ctx, t, host)
		// Trouble during the clean-up does not undo what the trial saw.
		trouble := e.run.Pressure.Disturbed(context.WithoutCancel(ctx))
		record.Disturbed = trouble != nil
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
	return record.ID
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

// conclude judges and saves the whole, given the time spent on the plans.
func (e *explorer) conclude(ctx context.Context, trying time.Duration) evidence.Scenario {
	// A trial during which the environment broke has no say in these.
	for _, made := range e.record.Judge() {
		e.recorder.RecordEarlier(made)
	}
	errs := []error{save(e, path.Join(e.Name(), oracle.ExplorationFile), e.record), save(e, path.Join(e.Name(), check.ContainersFile), e.containers)}
	operator, _ := evidence.Run{Images: e.run.Images}.Image(evidence.RoleOperator)
	for _, r := range e.record.Results() {
		if len(r.Symptoms) > 0 {
			var steps []string
			for _, step := range planfile.Workload(r.Plan).Steps {
				steps = append(steps, step.String())
			}
			data, err := planfile.Marshal(r.Plan, r.Explain(operator.Manifest, steps...))
			errs = append(errs, err, e.run.Evidence.WriteFile(path.Join(e.Name(), FindingsDir, r.Plan.Name+".yaml"), data))
		}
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
		e.recorder.Measure("plans.wall-time-each", trying.Seconds()/float64(tried), "s")
	}
	result := e.recorder.Finish(nil)
	if e.unsaved {
		result.Checks = check.Unsaved(result.Checks)
	}
	return result
}
