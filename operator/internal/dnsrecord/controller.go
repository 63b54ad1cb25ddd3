// Package dnsrecord is the controller of the kind DNSRecord.
package dnsrecord

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/objects"
)

type reconciler struct {
	client client.Client // reads from the cache
	live   client.Reader // reads consistently
	events events.EventRecorder
	// ownNamespace holds the zones' Secrets, which so outlive any tenant's namespace.
	ownNamespace string
}

// Setup adds the controller to mgr.
func Setup(mgr manager.Manager, ownNamespace string) error {
	r := &reconciler{client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder(objects.Manager), ownNamespace: ownNamespace}
	if err := metrics.Registry.Register(collector(r.client)); err != nil {
		return err
	}
	publishers := handler.EnqueueRequestsFromMapFunc(r.publishers)
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.DNSRecord{}).
		Watches(&v1alpha1.MongoDB{}, publishers).
		Watches(&corev1.Pod{}, publishers).
		WithEventFilter(predicate.Funcs{UpdateFunc: matters}).
		WithOptions(control.Options(4)).
		Complete(r)
}

// matters passes over the updates that change no entry, as each reconcile transfers the zone.
func matters(e event.UpdateEvent) bool {
	if control.IntentChanged(e) {
		return true
	}
	switch now := e.ObjectNew.(type) {
	case *corev1.Pod:
		return !slices.Equal(addressesOf(e.ObjectOld.(*corev1.Pod)), addressesOf(now))
	case *v1alpha1.MongoDB:
		return size(e.ObjectOld.(*v1alpha1.MongoDB)) != size(now)
	}
	return false
}

// publishers returns the records of a database, given it or one of its pods.
func (r *reconciler) publishers(ctx context.Context, obj client.Object) (requests []reconcile.Request) {
	database := obj.GetName()
	if _, isPod := obj.(*corev1.Pod); isPod {
		database = obj.GetLabels()[objects.InstanceLabel]
	}
	// A job's pod is no member, and is in a namespace where records may not be watched.
	if database == "" {
		return nil
	}
	var list v1alpha1.DNSRecordList
	if err := r.client.List(ctx, &list, client.InNamespace(obj.GetNamespace())); err != nil {
		log.FromContext(ctx).Error(err, "cannot find the DNSRecords of a database", "database", database)
	}
	for i := range list.Items {
		if record := &list.Items[i]; record.Spec.Database == database {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(record)})
		}
	}
	return requests
}
