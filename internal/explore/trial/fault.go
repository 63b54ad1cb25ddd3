package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/scenarios/sdk"
)

var errHarmed = errors.New("it was cut short, after a live object was deleted")

func (r *Trial) prepareFault(ctx context.Context) error {
	f := r.Record.Plan.Fault
	if f.Resource == "" {
		return nil
	}
	resource, err := r.t.Client().RESTMapper().ResourceFor(schema.ParseGroupResource(f.Resource).WithVersion(""))
	if err == nil && resource.GroupResource().String() != f.Resource {
		err = fmt.Errorf("write it as %s", resource.GroupResource())
	}
	if err != nil {
		return fmt.Errorf("the plan's resource %s: %w", f.Resource, err)
	}
	if err := r.state.Follow(f.Resource); err != nil || f.Kind != plan.StaleRestart {
		return err
	}
	// An operator that can be served a stale view at all is served it where streaming lists are refused.
	way, err := r.proxy.PrepareRestart(ctx, cluster.LagOptions{Resource: resource, RefuseStreaming: true})
	r.Record.By = string(way)
	return err
}

// trigger does what the fault needs at a moment of the nth step.
func (r *Trial) trigger(ctx context.Context, n int, now plan.Moment) error {
	f := r.Record.Plan.Fault
	if n != f.Step {
		return nil
	}
	if f.Kind == plan.Crash || f.Kind.FailsWrite() {
		if now != plan.Before {
			return nil
		}
		return r.awaitWrite(ctx, n)
	}
	var err error
	switch {
	// A view that is to stop at the request must stop before it first, since it cannot go back.
	case now == plan.Before && f.Moment != plan.Done:
		r.Record.Held, err = r.state.catchUp(ctx)
	case now != f.Moment:
	case now == plan.Done:
		r.Record.Held = r.step(n).Settled
	default:
		if r.Record.Held = r.step(n).Requested; r.Record.Held == 0 {
			err = fmt.Errorf("the step did not change %s, so there is no request to stop at", r.step(n).Target)
		}
	}
	switch {
	case err != nil:
		return err
	case f.Kind == plan.StaleRestart && now == plan.Before:
		return r.proxy.Pause(ctx)
	case f.Kind != plan.StaleRestart && (now == f.Moment || now == plan.Before && f.Moment == plan.Requested):
		r.faultBegan = true
		return r.proxy.Hold(ctx, apiproxy.View{Resource: f.Resource, Version: r.Record.Held})
	}
	return nil
}

// overtaken reports whether the next step is to follow the nth before the operator has heard of it.
func (r *Trial) overtaken(n int) bool {
	f, target := r.Record.Plan.Fault, r.step(n).Target
	last := r.state.last(target)
	return r.proxy.Holding() && f.Kind == plan.MissedEvents && n < f.Until && f.Resource == target.Resource && (last.Gone || !last.Deleting)
}

// runUnderFault lets the nth step run under a fault that holds, and ends the fault when its time has come.
func (r *Trial) runUnderFault(ctx context.Context, n int, op sdk.Operation) error {
	f := r.Record.Plan.Fault
	switch {
	case !r.proxy.Holding():
		return nil
	case f.Kind == plan.Crash:
		return r.crash(ctx, n, op)
	case f.Kind.FailsWrite():
		return r.failWrite(ctx, n, op)
	}
	if err := r.awaitQuiet(ctx, r.quiet(), 0); err != nil {
		return err
	}
	// A step that the held view keeps from being done would block the next one.
	if n < f.Until && isDone(ctx, op) {
		return nil
	}
	if err := r.release(ctx); err != nil {
		return err
	}
	err := sdk.Await(ctx, "the operator's watch to move on", patience, func(ctx context.Context) error {
		err := r.fetchTrace(ctx)
		if r.Record.Changes = r.state.history(); err == nil {
			_, err = r.Record.Fired()
		}
		return err
	})
	return sdk.Inconclusive(err)
}

// restartStale restarts the operator against the past, if the nth step is the one to do that after.
func (r *Trial) restartStale(ctx context.Context, n int, op sdk.Operation) error {
	f := r.Record.Plan.Fault
	if f.Kind != plan.StaleRestart || n != f.Until {
		return nil
	}
	freeze := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := r.proxy.Freeze(ctx, r.Record.Held); err != nil {
			return err
		}
		// The step is open again, so that what follows counts as part of it.
		r.step(n).Settled, r.faultBegan = 0, true
		return nil
	}
	letItAct := func(ctx context.Context) error {
		if err := r.awaitResumed(ctx, trace.MarkHold); err != nil {
			return sdk.Inconclusive(err)
		}
		// A finalizer may pause between its steps, so it gets as long as the step that it repeats took.
		return r.awaitQuiet(ctx, r.quiet(), min(time.Duration(r.step(f.Step).Seconds*float64(time.Second)), longestActing))
	}
	if err := r.proxy.Restart(ctx, freeze, letItAct); err != nil {
		return err
	}
	if err := r.release(ctx); err != nil {
		return err
	}
	return r.settle(ctx, n, op)
}

// awaitResumed returns once the trace after a mark shows the restarted operator at work.
func (r *Trial) awaitResumed(ctx context.Context, since trace.Mark) error {
	return sdk.Await(ctx, "the operator to start again", restartPatience, func(ctx context.Context) error {
		if err := r.fetchTrace(ctx); err != nil {
			return err
		}
		_, entries, _ := r.Record.Trace.Cut(since)
		return r.Record.Resumed(entries)
	})
}

func (r *Trial) release(ctx context.Context) (err error) {
	var view apiproxy.View
	if f := r.Record.Plan.Fault; f.Kind == plan.MissedEvents {
		view = apiproxy.View{Resource: f.Resource, Version: r.Record.Held, Expired: true}
	}
	r.Record.Released, err = r.state.catchUp(ctx)
	return errors.Join(err, r.proxy.Release(ctx, view))
}
