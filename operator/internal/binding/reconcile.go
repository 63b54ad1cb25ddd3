package binding

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/outcome"
)

// resync bounds how late an account that was changed by hand is put right.
const resync = 5 * time.Minute

// pass is one reconcile of one database's bindings.
type pass struct {
	*reconciler
	// db is nil when there is no such database, or it is being deleted.
	db       *v1alpha1.MongoDB
	bindings []v1alpha1.MongoDBBinding

	conn     accounts
	connErr  error
	existing map[string]string
}

// Reconcile implements reconcile.Reconciler. The request names a database.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if r.idle(ctx, req.NamespacedName) {
		return r.pacer.Result(req.NamespacedName, nil, 0)
	}
	p, err := r.observe(ctx, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	defer p.disconnect()
	r.unbound.Delete(req.NamespacedName)
	// One binding's trouble must not hold up another's removal.
	errs := []error{p.dropOrphanedAccounts(ctx)}
	for i := range p.bindings {
		errs = append(errs, p.settle(ctx, &p.bindings[i]))
	}
	if err = mostUrgent(errs); err == nil && p.db != nil && len(p.bindings) == 0 {
		r.unbound.Store(req.NamespacedName, p.db.UID)
	}
	return r.pacer.Result(req.NamespacedName, err, resync)
}

// idle asks only the cache, which sends an event when it learns better.
func (r *reconciler) idle(ctx context.Context, key client.ObjectKey) bool {
	if bindings, err := bindingsOf(ctx, r.guard.Client, key); err != nil || len(bindings) > 0 {
		return false
	}
	db := &v1alpha1.MongoDB{}
	if err := r.guard.Client.Get(ctx, key, db); err != nil {
		r.unbound.Delete(key)
		return apierrors.IsNotFound(err)
	}
	known, _ := r.unbound.Load(key)
	return known == db.UID || !db.DeletionTimestamp.IsZero() || !meta.IsStatusConditionTrue(db.Status.Conditions, v1alpha1.ConditionReady)
}

// observe reads consistently, and the bindings first: see AwaitFenced.
func (r *reconciler) observe(ctx context.Context, key client.ObjectKey) (*pass, error) {
	bindings, err := bindingsOf(ctx, r.guard.Live, key)
	if err != nil {
		return nil, err
	}
	p, db := &pass{reconciler: r, bindings: bindings}, &v1alpha1.MongoDB{}
	if err = r.guard.Live.Get(ctx, key, db); err == nil && db.DeletionTimestamp.IsZero() {
		p.db = db
	}
	return p, client.IgnoreNotFound(err)
}

func bindingsOf(ctx context.Context, from client.Reader, database client.ObjectKey) ([]v1alpha1.MongoDBBinding, error) {
	var list v1alpha1.MongoDBBindingList
	err := from.List(ctx, &list, client.InNamespace(database.Namespace))
	return slices.DeleteFunc(list.Items, func(b v1alpha1.MongoDBBinding) bool { return b.Spec.Database != database.Name }), err
}

// mostUrgent picks what decides the requeue: a failure comes before a wait.
func mostUrgent(errs []error) (urgent error) {
	for _, err := range errs {
		if _, waits := errors.AsType[*outcome.Pending](err); err != nil && !waits {
			return err
		}
		if urgent == nil {
			urgent = err
		}
	}
	return urgent
}

func (p *pass) settle(ctx context.Context, b *v1alpha1.MongoDBBinding) error {
	if b.DeletionTimestamp.IsZero() {
		if err := control.EditFinalizers(ctx, p.guard.Client, b, controllerutil.AddFinalizer); err != nil {
			return err
		}
		before := b.Status.DeepCopy()
		return p.report(ctx, b, before, p.grant(ctx, b))
	}
	if err := p.revoke(ctx, b); err != nil {
		return p.report(ctx, b, b.Status.DeepCopy(), err)
	}
	return client.IgnoreNotFound(control.EditFinalizers(ctx, p.guard.Client, b, controllerutil.RemoveFinalizer))
}

// report records how a binding's part of the pass ended, and returns what should decide the requeue.
func (p *pass) report(ctx context.Context, b *v1alpha1.MongoDBBinding, before *v1alpha1.MongoDBBindingStatus, err error) error {
	b.Status.ObservedGeneration = b.Generation
	err = control.Report(ctx, p.guard.Client, p.events, b, before, &b.Status, &b.Status.Conditions, err)
	// These end with a change to the database, which is an event. Polling would only cost connections.
	if pending, ok := errors.AsType[*outcome.Pending](err); ok && (pending.Reason == reasonFenced || pending.Reason == reasonNoDatabase) {
		return nil
	}
	return err
}

// announce tells of something that was done, in the log and as an event.
func (p *pass) announce(ctx context.Context, about client.Object, reason, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	p.events.Eventf(about, nil, corev1.EventTypeNormal, reason, reason, "%s", message)
}
