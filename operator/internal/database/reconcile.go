package database

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/pki"
)

// resync bounds how late an election or a due certificate is noticed.
const resync = 15 * time.Second

// pass is one reconcile of one database. Each step leaves here what later ones need.
type pass struct {
	*reconciler
	db      *v1alpha1.MongoDB
	before  *v1alpha1.MongoDBStatus
	secrets map[objects.SecretRole]*corev1.Secret

	material     pki.Material
	leaf         *x509.Certificate
	overlapUntil time.Time
	newMaterial  bool

	set     *appsv1.StatefulSet // nil until there is one
	members [v1alpha1.MaxMembers]observed

	// nonBlockingStall is a stall that is reported, but does not keep the members from being looked after.
	nonBlockingStall error
	// storeErr is why the backup prefix is not marked.
	storeErr error
}

type step func(context.Context) error

func (r *reconciler) newPass(db *v1alpha1.MongoDB) *pass {
	return &pass{reconciler: r, db: db, before: db.Status.DeepCopy(), secrets: map[objects.SecretRole]*corev1.Secret{}}
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	db := &v1alpha1.MongoDB{}
	err := r.client.Get(ctx, req.NamespacedName, db)
	if err == nil && db.DeletionTimestamp.IsZero() {
		// The cache only says that there may be work. What is wanted is read consistently.
		err = r.live.Get(ctx, req.NamespacedName, db)
	}
	switch {
	case apierrors.IsNotFound(err):
		r.pool.Forget(req.NamespacedName)
		return r.pacer.Result(req.NamespacedName, nil, 0)
	case err != nil:
		return reconcile.Result{}, err
	case !db.DeletionTimestamp.IsZero():
		r.pool.Forget(req.NamespacedName)
		return r.pacer.Result(req.NamespacedName, r.newPass(db).finalize(ctx), 0)
	}
	return r.pacer.Result(req.NamespacedName, r.newPass(db).converge(ctx), resync)
}

// converge is safe to interrupt after any write: each step finds out from what
// exists whether it has work to do.
func (p *pass) converge(ctx context.Context) error {
	err := run(ctx,
		p.holdFinalizer,
		p.markPrefix,
		p.retainClaims(p.client),
		p.ensureAccountSecrets,
		p.ensureTLS,
		p.ensureKeyfile,
		p.ensureService,
		p.ensureNetworkPolicy,
		p.ensureBudget,
		p.ensureTemplate,
		p.observe,
		p.markClaims,
		p.growClaims,
		p.deliverCertificate,
		p.applyAccounts,
		p.closeFence,
		p.advance,
		p.awaitCertificate,
		p.awaitPrefix,
		p.raiseCompatibility,
		p.awaitCapacity,
	)
	if pending, ok := errors.AsType[*outcome.Pending](err); p.nonBlockingStall != nil && (err == nil || ok && !pending.Stalled) {
		err = p.nonBlockingStall
	}
	return p.report(ctx, err)
}

func run(ctx context.Context, steps ...step) error {
	for _, s := range steps {
		if err := s(ctx); err != nil {
			return err
		}
	}
	return nil
}

// holdFinalizer comes before any side effect, and says nothing about progress.
func (p *pass) holdFinalizer(ctx context.Context) error {
	return control.EditFinalizers(ctx, p.client, p.db, controllerutil.AddFinalizer)
}

// report records how the pass ended, and returns what should decide the requeue.
func (p *pass) report(ctx context.Context, err error) error {
	status := &p.db.Status
	status.ObservedGeneration = p.db.Generation
	return control.Report(ctx, p.client, p.events, p.db, p.before, status, &status.Conditions, err)
}

// announce tells of something that was done, in the log and as an event.
func (p *pass) announce(ctx context.Context, reason, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	// Events that differ only in their note are merged, so the action carries it too.
	p.events.Eventf(p.db, nil, corev1.EventTypeNormal, reason, fmt.Sprintf("%.120s", message), "%s", message)
}
