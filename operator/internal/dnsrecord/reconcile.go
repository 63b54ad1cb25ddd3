package dnsrecord

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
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
	if err := p.editFinalizers(ctx, controllerutil.AddFinalizer); err != nil {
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
	return client.IgnoreNotFound(p.editFinalizers(ctx, controllerutil.RemoveFinalizer))
}

// editFinalizers locks on the version, so other controllers' finalizers are never lost.
func (p *pass) editFinalizers(ctx context.Context, edit func(client.Object, string) bool) error {
	patch := client.MergeFromWithOptions(p.record.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !edit(p.record, v1alpha1.Finalizer) {
		return nil
	}
	return p.client.Patch(ctx, p.record, patch)
}

// report records how the pass ended, and returns what should decide the requeue.
func (p *pass) report(ctx context.Context, err error) error {
	if outcome.Stale(err) {
		return err
	}
	status, before := &p.record.Status, p.record.Status.DeepCopy()
	status.ObservedGeneration, status.DomainOwners = p.record.Generation, p.owners
	if outcome.SetConditions(&status.Conditions, p.record.Generation, err) {
		p.events.Eventf(p.record, nil, corev1.EventTypeWarning, v1alpha1.ConditionStalled, "Reconcile", "%.1000s", err)
	}
	if !equality.Semantic.DeepEqual(before, status) {
		if updateErr := p.client.Status().Update(ctx, p.record); client.IgnoreNotFound(updateErr) != nil {
			return fmt.Errorf("writing the status: %w", updateErr)
		}
	}
	return err
}
