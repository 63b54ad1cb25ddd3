// Package database is the controller of the kind MongoDB.
package database

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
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
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/replset"
	"github.com/assay/assay/operator/internal/storage"
)

type reconciler struct {
	control.Installation
	client client.Client // reads from the cache
	live   client.Reader // reads consistently
	guard  guard.Guard
	stores storage.Directory
	events events.EventRecorder
	pool   replset.Pool
	pacer  outcome.Pacer
}

// Setup adds the controller to mgr.
func Setup(mgr manager.Manager, opts control.Installation) error {
	r := &reconciler{
		Installation: opts, client: mgr.GetClient(), live: mgr.GetAPIReader(),
		guard:  guard.Guard{Client: mgr.GetClient(), Live: mgr.GetAPIReader()},
		stores: storage.Directory{Live: mgr.GetAPIReader(), Namespace: opts.OwnNamespace},
		events: mgr.GetEventRecorder(objects.Manager),
	}
	if err := metrics.Registry.Register(collector(r.client)); err != nil {
		return err
	}
	// By name and not by owner, so that a database hears when its namesake's remains go.
	byName := handler.EnqueueRequestsFromMapFunc(namedDatabase)
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.MongoDB{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: intentChanged})).
		Watches(&appsv1.StatefulSet{}, byName).
		Watches(&corev1.Pod{}, byName).
		Watches(&corev1.PersistentVolumeClaim{}, byName).
		Watches(&corev1.Service{}, byName).
		Watches(&networkingv1.NetworkPolicy{}, byName).
		Watches(&policyv1.PodDisruptionBudget{}, byName, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.secretUsers)).
		WithOptions(control.Options(8)).
		Complete(r)
}

// intentChanged passes over status updates, but for a restore's fence.
func intentChanged(e event.UpdateEvent) bool {
	return control.IntentChanged(e) || objects.FenceHolder(e.ObjectOld.(*v1alpha1.MongoDB)) != objects.FenceHolder(e.ObjectNew.(*v1alpha1.MongoDB))
}

func namedDatabase(_ context.Context, obj client.Object) []reconcile.Request {
	labels := obj.GetLabels()
	if labels[objects.ManagedByLabel] != objects.Manager || labels[objects.InstanceLabel] == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: obj.GetNamespace(), Name: labels[objects.InstanceLabel]}}}
}

func (r *reconciler) secretUsers(ctx context.Context, secret client.Object) []reconcile.Request {
	requests := namedDatabase(ctx, secret)
	var list v1alpha1.MongoDBList
	if err := r.client.List(ctx, &list, client.InNamespace(secret.GetNamespace())); err != nil {
		log.FromContext(ctx).Error(err, "cannot find the databases that use a Secret", "secret", secret.GetName())
	}
	for i := range list.Items {
		if db := &list.Items[i]; db.Spec.TLS.SecretName == secret.GetName() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(db)})
		}
	}
	return requests
}
