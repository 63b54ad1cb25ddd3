// Package control is the controller-runtime plumbing that all of the operator's controllers share.
package control

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
)

// Options are for one controller, which must not share its rate limiter.
func Options(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   time.Minute,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 10*time.Second),
	}
}

// IntentChanged passes over status updates. After a broken watch, a delete and a create can arrive
// as one update that differs only in its UID.
func IntentChanged(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}

// EditFinalizers locks on the version, so other controllers' finalizers are never lost.
func EditFinalizers(ctx context.Context, c client.Writer, obj client.Object, edit func(client.Object, string) bool) error {
	patch := client.MergeFromWithOptions(obj.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	if !edit(obj, v1alpha1.Finalizer) {
		return nil
	}
	return c.Patch(ctx, obj, patch)
}
