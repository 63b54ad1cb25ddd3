package control

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
)

// Report records that a reconcile of obj ended with err, and returns what should decide the requeue.
// It writes the status only if it differs from before. now and conditions point into obj.
func Report[S any](ctx context.Context, c client.StatusClient, recorder events.EventRecorder,
	obj client.Object, before, now S, conditions *[]metav1.Condition, err error,
) error {
	if outcome.Stale(err) {
		return err
	}
	if outcome.SetConditions(conditions, obj.GetGeneration(), err) {
		recorder.Eventf(obj, nil, corev1.EventTypeWarning, v1alpha1.ConditionStalled, "Reconcile", "%.1000s", err)
	}
	if equality.Semantic.DeepEqual(before, now) {
		return err
	}
	if updateErr := c.Status().Update(ctx, obj); client.IgnoreNotFound(updateErr) != nil {
		return fmt.Errorf("writing the status of %s: %w", obj.GetName(), updateErr)
	}
	return err
}
