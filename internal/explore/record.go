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
	"github.com/assay/assay/internal/explore/trial"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/scenarios"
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
func (c *campaign) try(ctx context.Context, p plan.Plan, how trial.Trial, by staleview.Way) string {
	c.mu.Lock()
	c.trials++
	record := &oracle.Trial{ID: fmt.Sprintf("%03d", c.trials), Plan: p}
	c.mu.Unlock()
	c.say(fmt.Sprintf("trial %s: %s", record.ID, p.Name))

	run, folder := *c.run, path.Join(c.Name(), oracle.TrialDir(record.ID))
	run.StaleBy = by
	play := func(ctx context.Context, t *scenarios.T, host staleview.Host) error {
		how.Record, how.Key = record, c.key
		err := how.Run(ctx, t, host)
		// Trouble during the clean-up does not undo what the trial saw.
		trouble := c.run.Pressure.Disturbed(context.WithoutCancel(ctx))
		record.Disturbed = trouble != nil
		return errors.Join(err, trouble)
	}
	result, containers, err := run.PlayTrial(ctx, folder, trialTimeout, play)
	c.absorb(record, result)

	var lines bytes.Buffer
	err = errors.Join(err, record.Trace.Write(&lines), c.run.Evidence.WriteFile(path.Join(folder, check.TraceFile), lines.Bytes()),
		save(c, path.Join(folder, oracle.TrialFile), record))
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.unsaved = true
		c.recorder.Problem(fmt.Errorf("saving trial %s: %w", record.ID, err))
	}
	// 'assay verify' looks for one list of containers for the whole.
	c.containers.Add(containers, oracle.TrialDir(record.ID))
	c.record.Trials[record.ID] = record
	return record.ID
}

// absorb notes what the trial's own checks said, and makes those that every scenario gets count for the whole.
func (c *campaign) absorb(record *oracle.Trial, result evidence.Scenario) {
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
		c.recorder.RecordEarlier(made)
	}
	record.Problem = strings.Join(problems, "; ")
	if proof, err := record.Fired(); err == nil {
		c.recorder.Fault(evidence.Fault{
			Kind: string(record.Plan.Fault.Kind), Target: record.Plan.Name + ", trial " + record.ID, Proofs: []string{proof},
			Start: record.Trace.Marked(trace.MarkHold).Time, End: record.Trace.Marked(trace.MarkRelease).Time,
		})
	}
}

func save[T any](c *campaign, name string, record T) error {
	data, err := json.MarshalIndent(record, "", " ")
	if err != nil {
		return err
	}
	return c.run.Evidence.WriteFile(name, append(data, '\n'))
}

// conclude judges and saves the whole, given the time spent on the plans.
func (c *campaign) conclude(ctx context.Context, trying time.Duration) evidence.Scenario {
	// A trial during which the environment broke has no say in these.
	for _, made := range c.record.Judge() {
		c.recorder.RecordEarlier(made)
	}
	errs := []error{save(c, path.Join(c.Name(), oracle.ExplorationFile), c.record), save(c, path.Join(c.Name(), check.ContainersFile), c.containers)}
	operator, _ := evidence.Run{Images: c.run.Images}.Image(evidence.RoleOperator)
	for _, r := range c.record.Results() {
		if len(r.Symptoms) > 0 {
			data, err := r.Plan.Marshal(r.Explain(operator.Manifest))
			errs = append(errs, err, c.run.Evidence.WriteFile(path.Join(c.Name(), FindingsDir, r.Plan.Name+".yaml"), data))
		}
	}
	c.unsaved = c.unsaved || errors.Join(errs...) != nil
	if ctx.Err() != nil {
		errs = append(errs, fmt.Errorf("stopped: %w", context.Cause(ctx)))
	}
	if err := errors.Join(errs...); err != nil {
		c.recorder.Problem(err)
	}
	tried, pruned, left := c.record.Counts()
	c.recorder.Measure(Tried, float64(tried), "plans")
	c.recorder.Measure(Pruned, float64(pruned), "plans")
	c.recorder.Measure(Left, float64(left), "plans")
	if tried > 0 {
		c.recorder.Measure("plans.wall-time-each", trying.Seconds()/float64(tried), "s")
	}
	result := c.recorder.Finish(nil)
	if c.unsaved {
		result.Checks = check.Unsaved(result.Checks)
	}
	return result
}
