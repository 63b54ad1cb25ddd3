package dnsrecord

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/outcome"
)

const (
	afterConflict = 100 * time.Millisecond
	// heldPoll bounds how late a deletion that waits for a zone's Secret hears of it.
	heldPoll = 5 * time.Second
)

// pass is one reconcile of one record.
type pass struct {
	*reconciler
	record *v1alpha1.DNSRecord
	// owners are those under the root domain, if this pass could read the zone.
	owners []string
}

// Reconcile implements reconcile.Reconciler. It reads the record consistently, since an old copy
// would publish what has been withdrawn.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	p := &pass{reconciler: r, record: &v1alpha1.DNSRecord{}}
	err := r.live.Get(ctx, req.NamespacedName, p.record)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	again := time.Duration(p.record.Spec.RefreshSeconds) * time.Second
	if p.record.DeletionTimestamp.IsZero() {
		err = p.converge(ctx)
	} else if err, again = p.finalize(ctx), heldPoll; err == nil {
		return reconcile.Result{}, nil
	}
	switch _, waits := errors.AsType[*outcome.Pending](err); {
	case outcome.Stale(err):
		return reconcile.Result{RequeueAfter: afterConflict}, nil
	case err == nil || waits:
		return reconcile.Result{RequeueAfter: again}, nil
	}
	return reconcile.Result{}, err
}

func (p *pass) converge(ctx context.Context) error {
	if err := control.EditFinalizers(ctx, p.client, p.record, controllerutil.AddFinalizer); err != nil {
		return err
	}
	return p.report(ctx, p.publish(ctx))
}

func (p *pass) finalize(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(p.record, v1alpha1.Finalizer) {
		return nil
	}
	if err := p.withdraw(ctx); err != nil {
		return p.report(ctx, err)
	}
	return client.IgnoreNotFound(control.EditFinalizers(ctx, p.client, p.record, controllerutil.RemoveFinalizer))
}

// report records how the pass ended, and returns what should decide the requeue.
func (p *pass) report(ctx context.Context, err error) error {
	status, before := &p.record.Status, p.record.Status.DeepCopy()
	status.ObservedGeneration, status.DomainOwners = p.record.Generation, p.owners
	return control.Report(ctx, p.client, p.events, p.record, before, status, &status.Conditions, err)
}
