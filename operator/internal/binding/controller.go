// Package binding is the controller of the kind MongoDBBinding. Its unit of work is a
// database with all of its bindings, so that one writer keeps that database's accounts,
// and finds those whose binding went without a clean-up.
package binding

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
)

type reconciler struct {
	guard         guard.Guard
	clusterDomain string
	events        events.EventRecorder
	pacer         outcome.Pacer
	connect       func(context.Context, *v1alpha1.MongoDB) (accounts, error)
	// unbound holds, by name, the UID of each database that is known to have neither
	// a binding nor a binding's account, which spares it further connections.
	unbound sync.Map
}

// Setup adds the controller to mgr.
func Setup(mgr manager.Manager, clusterDomain string) error {
	r := &reconciler{
		guard:         guard.Guard{Client: mgr.GetClient(), Live: mgr.GetAPIReader()},
		clusterDomain: clusterDomain, events: mgr.GetEventRecorder(objects.Manager),
	}
	r.connect = r.connectToMembers
	byDatabase := handler.EnqueueRequestsFromMapFunc(databaseOf)
	return builder.ControllerManagedBy(mgr).Named("mongodbbinding").
		Watches(&v1alpha1.MongoDBBinding{}, byDatabase, builder.WithPredicates(predicate.Funcs{UpdateFunc: control.IntentChanged})).
		Watches(&v1alpha1.MongoDB{}, byDatabase).
		Watches(&corev1.Secret{}, byDatabase).
		Watches(&networkingv1.NetworkPolicy{}, byDatabase).
		WithOptions(control.Options(4)).
		Complete(r)
}

func databaseOf(_ context.Context, obj client.Object) []reconcile.Request {
	var name string
	switch o := obj.(type) {
	case *v1alpha1.MongoDBBinding:
		name = o.Spec.Database
	case *v1alpha1.MongoDB:
		name = o.Name
	default:
		if labels := obj.GetLabels(); labels[objects.ManagedByLabel] == objects.Manager {
			name = labels[objects.InstanceLabel]
		}
	}
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}}}
}
