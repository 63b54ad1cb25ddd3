// Package backup holds the controllers of MongoDBBackup, MongoDBRestore and
// MongoDBBackupPlan. The cache only tells them when to look: they decide on consistent reads.
package backup

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/storage"
)

// shared is what the three controllers work with.
type shared struct {
	control.Installation
	guard   guard.Guard
	stores  storage.Directory
	events  events.EventRecorder
	connect func(context.Context, *v1alpha1.MongoDB) (server, error)
	now     func() time.Time
}

// Setup adds the controllers to mgr.
func Setup(mgr manager.Manager, opts control.Installation) error {
	s := &shared{
		Installation: opts, guard: guard.Guard{Client: mgr.GetClient(), Live: mgr.GetAPIReader()},
		stores: storage.Directory{Live: mgr.GetAPIReader(), Namespace: opts.OwnNamespace},
		events: mgr.GetEventRecorder(objects.Manager), now: time.Now,
	}
	s.connect = s.connectToMembers
	watch := func(kind client.Object, list client.ObjectList) *builder.Builder {
		return builder.ControllerManagedBy(mgr).
			For(kind, builder.WithPredicates(predicate.Funcs{UpdateFunc: control.IntentChanged})).
			Watches(&v1alpha1.MongoDB{}, s.sameDatabase(list)).
			WithOptions(control.Options(4))
	}
	plans := &v1alpha1.MongoDBBackupPlanList{}
	return errors.Join(
		metrics.Registry.Register(orphanCollector(mgr.GetClient())),
		watch(&v1alpha1.MongoDBBackup{}, &v1alpha1.MongoDBBackupList{}).Watches(&corev1.Pod{}, ownerOfJob(job.Backup)).Complete(&backups{shared: s}),
		watch(&v1alpha1.MongoDBRestore{}, &v1alpha1.MongoDBRestoreList{}).Watches(&corev1.Pod{}, ownerOfJob(job.Restore)).Complete(&restores{shared: s}),
		watch(&v1alpha1.MongoDBBackupPlan{}, plans).Watches(&v1alpha1.MongoDBBackup{}, s.sameDatabase(plans)).Complete(&planner{shared: s}),
	)
}

// sameDatabase wakes those of a kind that are about the same database as the object that changed.
func (s *shared) sameDatabase(kind client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		list := kind.DeepCopyObject().(client.ObjectList)
		if err := errors.Join(
			s.guard.Client.List(ctx, list, client.InNamespace(changed.GetNamespace())),
			meta.EachListItem(list, func(item runtime.Object) error {
				if obj := item.(client.Object); databaseOf(obj) == databaseOf(changed) {
					requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
				}
				return nil
			}),
		); err != nil {
			log.FromContext(ctx).Error(err, "cannot find what refers to a database", "database", databaseOf(changed))
		}
		return requests
	})
}

func databaseOf(obj client.Object) string {
	switch o := obj.(type) {
	case *v1alpha1.MongoDBBackup:
		return o.Spec.Database
	case *v1alpha1.MongoDBRestore:
		return o.Spec.Database
	case *v1alpha1.MongoDBBackupPlan:
		return o.Spec.Database
	}
	return obj.GetName()
}

func ownerOfJob(kind job.Kind) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []reconcile.Request {
		labels := pod.GetLabels()
		if labels[objects.ComponentLabel] != string(kind) || labels[forNameLabel] == "" {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: labels[forNamespaceLabel], Name: labels[forNameLabel]}}}
	})
}

// findDatabase returns the database that obj is about, or nil if there is none, it is being
// deleted, or it is a namesake of the one with the pinned UID.
func (s *shared) findDatabase(ctx context.Context, obj client.Object, pinned string) (*v1alpha1.MongoDB, error) {
	db := &v1alpha1.MongoDB{}
	err := s.guard.Live.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: databaseOf(obj)}, db)
	if err != nil || !db.DeletionTimestamp.IsZero() || pinned != "" && string(db.UID) != pinned {
		return nil, client.IgnoreNotFound(err)
	}
	return db, nil
}

// announce tells of something that was done, in the log and as an event.
func (s *shared) announce(ctx context.Context, about client.Object, reason, message string) {
	log.FromContext(ctx).Info(message, "reason", reason)
	s.events.Eventf(about, nil, corev1.EventTypeNormal, reason, reason, "%s", message)
}
