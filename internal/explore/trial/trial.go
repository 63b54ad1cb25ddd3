// Package trial runs one plan in a fixture, and records what happens for the oracles to judge.
package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/scenarios"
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
	// Key makes the digests of values. Trials that are compared must share it.
	Key []byte

	t      *scenarios.T
	host   staleview.Host
	ledger *ledger
	follow func(resources ...string) error
	proxy  *apiproxy.Client
	fault  faultState
	// written are the documents that the present database has acknowledged.
	written []document
}

// Run takes the plan's steps. What is to be held against the operator is recorded under the oracles'
// ids, so that the recorder's rules decide whether the environment may be to blame.
func (r *Trial) Run(ctx context.Context, t *scenarios.T, host staleview.Host) error {
	r.t, r.host, r.Record.Namespace = t, host, t.Namespace()
	r.ledger = &ledger{client: t.Client(), namespace: t.Namespace(), key: r.Key, live: map[types.UID]entry{}, versions: map[types.UID]uint64{}}
	// The watches outlive an interruption, since healing the fault needs them.
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	r.follow = func(resources ...string) error { return r.ledger.follow(watching, resources) }
	err := r.play(ctx)
	lost := r.finish(ctx)
	if lost == nil && (errors.As(err, new(*scenarios.Stall)) || errors.As(err, new(*scenarios.Refusal))) {
		t.Check(ctx, oracle.Converges, "the step is done", func() (string, error) { return "", err })
		return nil
	}
	return errors.Join(err, lost)
}

func (r *Trial) play(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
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

func (r *Trial) args(n int) scenarios.Args {
	p := r.Record.Plan
	return scenarios.Args{Name: databaseName, Members: planfile.Workload(p).Members(n), DeleteVolumes: true, Params: p.Steps[n-1].Params}
}

func (r *Trial) target(operation string, args scenarios.Args) (oracle.Key, error) {
	o, err := r.t.ObjectOf(operation, args)
	if err != nil {
		return oracle.Key{}, err
	}
	kind := o.GroupVersionKind()
	r.ledger.kinds = append(r.ledger.kinds, kind)
	mapping, err := r.t.Client().RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return oracle.Key{}, err
	}
	return oracle.Key{Resource: mapping.Resource.GroupResource().String(), Name: o.GetName()}, nil
}

func (r *Trial) prepare(ctx context.Context) (err error) {
	for i, step := range r.Record.Plan.Steps {
		target, err := r.target(step.Operation, r.args(i+1))
		if err != nil {
			return err
		}
		r.ledger.targets = append(r.ledger.targets, target.Resource)
	}
	if r.proxy, err = r.host.StartAPIProxy(ctx); err != nil {
		return unblamed(err)
	}
	if err := errors.Join(r.follow(r.ledger.targets...), r.fetchTrace(ctx), r.prepareFault(ctx)); err != nil {
		return err
	}
	return r.t.StartOperator(ctx)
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
	if err := errors.Join(r.proxy.Mark(ctx, trace.MarkStep), r.reach(ctx, n, plan.Before)); err != nil {
		return err
	}
	op, err := r.request(ctx, n)
	if err == nil {
		err = r.reach(ctx, n, plan.Requested)
	}
	if err != nil {
		return err
	}
	if r.overtaken(n) {
		return nil
	}
	if err := r.endure(ctx, n, op); err != nil {
		return err
	}
	if err := r.settle(ctx, n, op); err != nil {
		return err
	}
	r.step(n).Seconds = (time.Since(began) - r.Linger).Seconds()
	if err := r.reach(ctx, n, plan.Done); err != nil {
		return err
	}
	return r.restartStale(ctx, n, op)
}

// request sends the nth step, and notes the version that this gave its target.
func (r *Trial) request(ctx context.Context, n int) (scenarios.Operation, error) {
	step := r.step(n)
	before := r.ledger.last(step.Target)
	op, err := r.t.Start(ctx, r.Record.Plan.Steps[n-1].Operation, r.args(n))
	if err == nil {
		_, err = r.ledger.catchUp(ctx)
	}
	for _, c := range r.ledger.history() {
		// Objects without a generation have no status either, so any change is the request.
		if c.Key == step.Target && c.Version > before.Version && (c.UID != before.UID || c.Generation != before.Generation || c.Generation == 0 || c.Deleting || c.Gone) {
			step.Requested = c.Version
			break
		}
	}
	return op, err
}

// fetchTrace also has the ledger follow each resource that the operator has written since.
func (r *Trial) fetchTrace(ctx context.Context) error {
	var last uint64
	if n := len(r.Record.Trace); n > 0 {
		last = r.Record.Trace[n-1].Seq
	}
	more, err := r.proxy.Trace(ctx, last)
	r.Record.Trace, r.Record.Locks = append(r.Record.Trace, more...), r.ledger.locks()
	return errors.Join(err, r.follow(staleview.Lasting(more, r.t.Namespace())...))
}

// finish leaves a running operator with a fresh view, and completes the record, however far the trial came.
func (r *Trial) finish(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	r.Record.Changes = r.ledger.history()
	if r.proxy == nil {
		return nil
	}
	err := errors.Join(r.heal(ctx), r.proxy.Mark(ctx, trace.MarkEnd), r.fetchTrace(ctx))
	if before, _, found := r.Record.Trace.Cut(trace.MarkEnd); found {
		r.Record.Trace = r.Record.Trace[:len(before)+1]
	}
	return err
}

// unblamed keeps a wait of the harness for itself from counting as the operator's stall.
func unblamed(err error) error {
	if errors.As(err, new(*scenarios.Stall)) {
		return errors.New(err.Error())
	}
	return err
}
