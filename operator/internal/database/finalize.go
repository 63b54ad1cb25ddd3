package database

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
)

// finalize cleans up after a deleted database. Here p.db may be an old copy from
// the cache, so every step must go through the guard. No step may create anything
// or need a Secret in its namespace, as neither is possible while that is being deleted.
func (p *pass) finalize(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(p.db, v1alpha1.Finalizer) {
		return nil
	}
	cleanupErr := run(ctx,
		p.retainClaims(p.live),
		p.retainMarker,
		p.deleteStatefulSet,
		p.awaitMembersGone,
		p.deleteClaims,
		p.settleBackups,
	)
	if err := p.guard.Unchanged(ctx, p.db); err != nil {
		return err
	}
	if cleanupErr != nil {
		return p.report(ctx, cleanupErr)
	}
	return client.IgnoreNotFound(control.EditFinalizers(ctx, p.client, p.db, controllerutil.RemoveFinalizer))
}
