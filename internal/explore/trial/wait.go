package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	poll            = 200 * time.Millisecond
	patience        = 30 * time.Second
	restartPatience = 2 * time.Minute

	// How long nothing new must happen before the operator is taken to have finished. Many look again
	// every five seconds, and the baseline must hold what they do then. Before the fault, a trial
	// need only come to the baseline's state.
	leastQuiet      = 6 * time.Second
	quietAfterFault = 2 * time.Second
	// longestActing is what an operator gets that never falls quiet, or whose pods never come to rest.
	longestActing = 15 * time.Second
	// collectorPatience is for a garbage collector that has yet to learn of a new kind. A baseline that did
	// not wait for it would take what it later deletes for live objects.
	collectorPatience = 90 * time.Second

	// A step under a fault gets slack times as long as the slowest without one, and at least leastPatience.
	slack         = 4
	leastPatience = 45 * time.Second
)

func (r *Trial) quiet() time.Duration { return max(leastQuiet, r.Pause) }

// patience is how long the nth step may take. Without a baseline only the profile bounds it.
func (r *Trial) patience(n int) time.Duration {
	if len(r.Baseline) == 0 {
		return time.Hour
	}
	return max(leastPatience, time.Duration(slack*r.Baseline.Slowest(n)*float64(time.Second)))
}

// harmed reports whether a live object has been deleted, after which waiting cannot change the verdict.
func (r *Trial) harmed() bool {
	r.Record.Changes = r.state.history()
	return r.faultBegan && len(r.Baseline.LiveDeletions(r.Record)) > 0
}

// awaitQuiet waits for least, and until for the time quiet no object has changed and the operator has
// made no request that it had not made before.
func (r *Trial) awaitQuiet(ctx context.Context, quiet, least time.Duration) error {
	began := time.Now()
	active, asked, read := began, map[trace.Signature]bool{}, 0
	for {
		// Taken before the fetch, so that a slow fetch does not pass for a quiet operator.
		now := time.Now()
		if err := r.fetchTrace(ctx); err != nil {
			return err
		}
		for _, e := range r.Record.Trace[read:] {
			if e.Mark != "" {
				clear(asked) // A restarted operator has its first requests to make again.
			} else if !asked[e.Signature()] && e.Resource != "events" && e.Resource != "events.events.k8s.io" {
				asked[e.Signature()], active = true, time.Now()
			}
		}
		read = len(r.Record.Trace)
		moved, underWay := r.state.lastChange()
		still := min(now.Sub(active), now.Sub(moved))
		switch waited := now.Sub(began); {
		case r.harmed() && (now.Sub(moved) > time.Second || waited > longestActing):
			return nil
		case waited < collectorPatience && r.state.awaitsCollector():
		case waited >= least && still >= quiet && underWay == "",
			waited >= least && still >= max(longestActing, quiet),
			waited >= least+quiet+2*longestActing:
			return nil
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// isDone is for an operator that has already fallen quiet.
func isDone(ctx context.Context, op sdk.Operation) bool {
	ctx, cancel := context.WithTimeout(ctx, leastQuiet)
	defer cancel()
	return op.Wait(ctx) == nil
}

func (r *Trial) awaitDone(ctx context.Context, n int, op sdk.Operation) error {
	began := time.Now()
	bounded, cancel := context.WithTimeout(ctx, r.patience(n))
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- op.Wait(bounded) }()
	var err error
	for waiting := true; waiting && err == nil; {
		select {
		case err = <-done:
			waiting = false
		case <-time.After(time.Second):
			err = cmp.Or(r.fetchTrace(ctx), r.staysDeleted(n))
		}
	}
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return wait.Because(wait.CauseOf(err), &sdk.Stall{
			For: fmt.Sprintf("what takes %.0f s without the fault", r.Baseline.Slowest(n)), Last: err.Error(), Since: began, Waited: time.Since(began),
		})
	}
	return err
}

// settle waits until the nth step has taken its whole effect, tries the data, and records the state.
func (r *Trial) settle(ctx context.Context, n int, op sdk.Operation) (err error) {
	// The status may date from before the fault, so the operator gets its time to react first.
	if r.faultBegan {
		err = r.awaitQuiet(ctx, quietAfterFault, 0)
	}
	if err == nil && r.harmed() {
		err = errHarmed
	}
	if err == nil {
		err = r.complete(ctx, n, op)
	}
	if err == nil {
		err = r.tryData(ctx, n)
	}
	if err == nil {
		err = r.fetchTrace(ctx)
	}
	if err == nil {
		r.step(n).Settled, err = r.state.catchUp(ctx)
		r.step(n).Objects = r.state.objects()
	}
	return err
}

func (r *Trial) awaitEffect(ctx context.Context, n int, op sdk.Operation) error {
	err := r.awaitDone(ctx, n, op)
	if err == nil {
		err = r.fetchTrace(ctx)
	}
	if err == nil {
		err = r.awaitRest(ctx, n)
	}
	if err == nil {
		err = r.staysDeleted(n)
	}
	if err == nil && !r.harmed() {
		err = r.stillDone(ctx, n, op)
	}
	return err
}

// stillDone catches an operator that undoes a step. A baseline in which it did so would make that the
// usual state, and hide the plans that rest on the step.
func (r *Trial) stillDone(ctx context.Context, n int, op sdk.Operation) error {
	if r.faultBegan {
		return r.awaitDone(ctx, n, op)
	}
	ctx, cancel := wait.Limit(ctx, patience)
	defer cancel()
	if err := op.Wait(ctx); err != nil {
		return fmt.Errorf("with no fault, it was done and then no longer: %w", sdk.Inconclusive(err))
	}
	return nil
}

// awaitRest waits for the baseline's state, or for quiet where there is none yet. If that state does
// not come after the fault, the oracles will say so.
func (r *Trial) awaitRest(ctx context.Context, n int) error {
	if len(r.Baseline) == 0 {
		return r.awaitQuiet(ctx, r.quiet(), r.Linger)
	}
	var diffs []oracle.Diff
	whole := func(d oracle.Diff) bool { return d.Path == "" }
	began := time.Now()
	_ = sdk.Await(ctx, "the usual state", patience+r.Pause, func(context.Context) error {
		diffs = r.Baseline.StateDiffs(r.Record, n, r.state.objects())
		noise := !r.faultBegan && !slices.ContainsFunc(diffs, whole) && time.Since(began) > longestActing+r.Pause
		if len(diffs) > 0 && !noise && !r.harmed() && r.staysDeleted(n) == nil {
			return errors.New("it differs")
		}
		return nil
	})
	switch i := slices.IndexFunc(diffs, whole); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.staysDeleted(n) != nil:
		return errCameBack
	case r.faultBegan:
		return r.awaitQuiet(ctx, quietAfterFault, 0)
	case i >= 0:
		return fmt.Errorf("before any fault, the state differs from the baseline: %s", diffs[i].Text)
	}
	for _, d := range diffs {
		r.Record.Noise = append(r.Record.Noise, d.Field())
	}
	// The usual state leaves out conditions, which the operator has yet to write. Shown an outdated
	// status, it would try to mend that, meet a conflict, and never come to act on the old spec.
	if f := r.Record.Plan.Fault; f.Step == n && f.Moment == plan.Done {
		return r.awaitQuiet(ctx, quietAfterFault, quietAfterFault)
	}
	return nil
}
