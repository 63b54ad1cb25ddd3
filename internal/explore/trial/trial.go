// Package trial runs one plan in a fixture, and records what happens for the oracles to judge.
package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/scenarios/sdk"
)

const databaseName = "db"

// Trial is one run of a plan.
type Trial struct {
	// Record must hold the plan, and gets all the rest.
	Record *oracle.Trial
	// Baseline says what to wait for, and for how long. A trial without a fault needs none.
	Baseline oracle.Baseline
	// Linger is the least time that a trial without a baseline stays at each step.
	Linger time.Duration
	// Pause is the profile's longestPause, or 0.
	Pause time.Duration
	// Key makes the digests of values. Trials that are compared must share it.
	Key []byte

	t     *sdk.T
	state *state
	proxy *staleview.Proxy
	// faultBegan stays set once the operator has met the fault.
	faultBegan bool
	// written are the documents that the present database has acknowledged.
	written []engine.Record
}

// Run takes the plan's steps. What is to be held against the operator is recorded under the oracles'
// ids, so that the recorder's rules decide whether the environment may be to blame.
func (r *Trial) Run(ctx context.Context, t *sdk.T, host staleview.Host) error {
	r.t, r.Record.Namespace = t, t.Namespace()
	observer, stop := staleview.Observe(ctx, t.Client(), t.Namespace())
	defer stop()
	r.state = &state{Observer: observer, namespace: t.Namespace(), key: r.Key, ignoreStatus: r.Record.Plan.IgnoreStatus, live: map[types.UID]entry{}}
	err := r.play(ctx, host)
	lost := r.finish(ctx)
	if lost == nil && (errors.As(err, new(*sdk.Stall)) || errors.As(err, new(*sdk.Refusal))) {
		t.Check(ctx, oracle.Converges, "the step is done", func() (string, error) { return "", err })
		return nil
	}
	return errors.Join(err, lost)
}

func (r *Trial) play(ctx context.Context, host staleview.Host) error {
	if err := r.prepare(ctx, host); err != nil {
		return err
	}
	for i, step := range planfile.Workload(r.Record.Plan).Steps {
		if err := r.take(ctx, i+1); err != nil {
			return fmt.Errorf("step %d, %s: %w", i+1, step, err)
		}
	}
	r.Record.Finished = true
	return nil
}

func (r *Trial) args(n int) sdk.Args {
	p := r.Record.Plan
	return sdk.Args{Name: databaseName, Members: planfile.Workload(p).Members(n), DeleteVolumes: true, Params: p.Steps[n-1].Params}
}

func (r *Trial) target(operation string, args sdk.Args) (oracle.Key, error) {
	o, err := r.t.ObjectOf(operation, args)
	if err != nil {
		return oracle.Key{}, err
	}
	kind := o.GroupVersionKind()
	r.state.Kinds = append(r.state.Kinds, kind)
	mapping, err := r.t.Client().RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return oracle.Key{}, err
	}
	return oracle.Key{Resource: mapping.Resource.GroupResource().String(), Name: o.GetName()}, nil
}

func (r *Trial) prepare(ctx context.Context, host staleview.Host) (err error) {
	for i, step := range r.Record.Plan.Steps {
		target, err := r.target(step.Operation, r.args(i+1))
		if err != nil {
			return err
		}
		r.state.targets = append(r.state.targets, target.Resource)
	}
	if r.proxy, err = staleview.StartProxy(ctx, host, &r.Record.Trace); err != nil {
		return sdk.Inconclusive(err)
	}
	if err := errors.Join(r.state.Follow(r.state.targets...), r.fetchTrace(ctx), r.prepareFault(ctx)); err != nil {
		return err
	}
	return r.proxy.StartOperator(ctx)
}

func (r *Trial) step(n int) *oracle.Step { return &r.Record.Steps[n-1] }

// take takes the nth step, with whatever part of the fault falls into it.
func (r *Trial) take(ctx context.Context, n int) error {
	operation, began := r.Record.Plan.Steps[n-1].Operation, time.Now()
	target, err := r.target(operation, r.args(n))
	if err != nil {
		return err
	}
	r.Record.Steps = append(r.Record.Steps, oracle.Step{Target: target})
	if err := errors.Join(r.proxy.Mark(ctx, trace.MarkStep), r.trigger(ctx, n, plan.Before)); err != nil {
		return err
	}
	op, err := r.request(ctx, n)
	if err == nil {
		err = r.trigger(ctx, n, plan.Requested)
	}
	if err != nil {
		return err
	}
	if r.overtaken(n) {
		return nil
	}
	if err := r.runUnderFault(ctx, n, op); err != nil {
		return err
	}
	if err := r.settle(ctx, n, op); err != nil {
		return err
	}
	r.step(n).Seconds = (time.Since(began) - r.Linger).Seconds()
	if err := r.trigger(ctx, n, plan.Done); err != nil {
		return err
	}
	return r.restartStale(ctx, n, op)
}

// request sends the nth step, and notes the version that this gave its target.
func (r *Trial) request(ctx context.Context, n int) (sdk.Operation, error) {
	step := r.step(n)
	before := r.state.last(step.Target)
	op, err := r.t.Start(ctx, r.Record.Plan.Steps[n-1].Operation, r.args(n))
	if err == nil {
		_, err = r.state.catchUp(ctx)
	}
	for _, c := range r.state.history() {
		// Objects without a generation have no status either, so any change is the request.
		if c.Key == step.Target && c.Version > before.Version && (c.UID != before.UID || c.Generation != before.Generation || c.Generation == 0 || c.Deleting || c.Gone) {
			step.Requested = c.Version
			break
		}
	}
	return op, err
}

// fetchTrace also has the observer follow each resource that the operator has written since.
func (r *Trial) fetchTrace(ctx context.Context) error {
	known := len(r.Record.Trace)
	err := r.proxy.FetchTrace(ctx)
	r.Record.Locks = r.state.locks()
	return errors.Join(err, r.state.Follow(staleview.Lasting(r.Record.Trace[known:], r.t.Namespace())...))
}

// finish leaves a running operator with a fresh view, and completes the record, however far the trial came.
func (r *Trial) finish(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	r.Record.Changes = r.state.history()
	if r.proxy == nil {
		return nil
	}
	var err error
	if r.proxy.Holding() {
		err = r.release(ctx)
	}
	err = errors.Join(err, r.proxy.Finish(ctx))
	r.Record.Locks = r.state.locks()
	return err
}
