// Package control is the controller-runtime plumbing that all of the operator's controllers share.
package control

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
)

// Installation is what the controllers need to know of where the operator runs.
type Installation struct {
	// HelperImage is the operator's own image.
	HelperImage   string
	ClusterDomain string
	// OwnNamespace holds the stores' Secrets, and so the jobs too. Members admit the operator from there.
	OwnNamespace string
	Users        Users
}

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

// Gauge adds one series to a scrape.
type Gauge func(desc *prometheus.Desc, value float64, labels ...string)

// Collector calls Read at each scrape. It reads the cache, so a deleted resource leaves no series behind.
type Collector struct {
	Descs []*prometheus.Desc
	Read  func(context.Context, Gauge) error
}

// Describe implements prometheus.Collector.
func (c Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.Descs {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := c.Read(ctx, func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}); err != nil {
		out <- prometheus.NewInvalidMetric(c.Descs[0], err)
	}
}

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
