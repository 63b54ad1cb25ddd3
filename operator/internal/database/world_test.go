package database

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/storage"
)

var (
	key        = client.ObjectKey{Namespace: "ns", Name: "db"}
	errCrashed = errors.New("crashed")
)

func newDB(uid types.UID) *v1alpha1.MongoDB {
	return &v1alpha1.MongoDB{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uid, Generation: 1},
		Spec: v1alpha1.MongoDBSpec{
			Members: 3, Image: "mongo", Database: "app",
			Storage: v1alpha1.StorageSpec{Size: "1Gi", DeletionPolicy: v1alpha1.Delete},
			TLS:     v1alpha1.TLSSpec{Duration: &metav1.Duration{Duration: 3 * time.Hour}, CAOverlap: &metav1.Duration{Duration: time.Hour}},
		},
	}
}

func claimOf(db *v1alpha1.MongoDB, ordinal int) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace: db.Namespace, Name: objects.ClaimName(db, ordinal), Labels: objects.MemberLabels(db),
	}}
}

// world is an API server with no other controllers, so no member ever runs in it.
type world struct {
	client.WithWatch
	t *testing.T
	// writes are those of the operator.
	writes []string
	// crashAfter makes every write fail once there have been that many, unless it is zero.
	crashAfter int
	// stale is served from the operator's cache in place of the live object of its type and name.
	stale client.Object
}

func newWorld(t *testing.T, objs ...client.Object) *world {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	return &world{t: t, WithWatch: store(scheme, objs...)}
}

// store does not track field managers, which would take most of the tests' time.
func store(scheme *runtime.Scheme, objs ...client.Object) client.WithWatch {
	tracker := clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())
	return fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(tracker).WithObjects(objs...).WithStatusSubresource(&v1alpha1.MongoDB{}, &v1alpha1.MongoDBBackup{}).Build()
}

func (w *world) write(verb string, obj client.Object, do func() error) error {
	if w.crashAfter > 0 && len(w.writes) >= w.crashAfter {
		return errCrashed
	}
	w.writes = append(w.writes, fmt.Sprintf("%s %T %s", verb, obj, obj.GetName()))
	return do()
}

func (w *world) cached() client.Client {
	return interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			if w.stale != nil && w.stale.GetName() == key.Name && fmt.Sprintf("%T", w.stale) == fmt.Sprintf("%T", obj) {
				return store(c.Scheme(), w.stale).Get(ctx, key, obj)
			}
			return c.Get(ctx, key, obj, opts...)
		},
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			obj.SetUID(uuid.NewUUID())
			return w.write("create", obj, func() error { return c.Create(ctx, obj, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return w.write("update", obj, func() error { return c.Update(ctx, obj, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return w.write("patch", obj, func() error { return c.Patch(ctx, obj, patch, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return w.write("delete", obj, func() error { return c.Delete(ctx, obj, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return w.write("status", obj, func() error { return c.Status().Update(ctx, obj, opts...) })
		},
	})
}

func (w *world) newReconciler() *reconciler {
	cached := w.cached()
	return &reconciler{
		Installation: control.Installation{HelperImage: "operator", ClusterDomain: "cluster.local"},
		client:       cached, live: w, guard: guard.Guard{Client: cached, Live: w}, events: &events.FakeRecorder{},
		stores: storage.Directory{Live: w, Namespace: "own"},
	}
}

// reconcile starts an operator and lets it run until it writes no more, or crashes.
func (w *world) reconcile() (crashed bool) {
	w.t.Helper()
	r := w.newReconciler()
	for range 10 {
		before := len(w.writes)
		_, err := r.Reconcile(w.t.Context(), reconcile.Request{NamespacedName: key})
		if errors.Is(err, errCrashed) {
			return true
		}
		require.NoError(w.t, err)
		if len(w.writes) == before {
			return false
		}
	}
	w.t.Fatalf("the operator never comes to rest: %q", w.writes)
	return false
}

func (w *world) has(name string, obj client.Object) bool {
	w.t.Helper()
	err := w.Get(w.t.Context(), client.ObjectKey{Namespace: key.Namespace, Name: name}, obj)
	require.NoError(w.t, client.IgnoreNotFound(err))
	return err == nil
}

func (w *world) db() *v1alpha1.MongoDB {
	w.t.Helper()
	db := &v1alpha1.MongoDB{}
	require.True(w.t, w.has(key.Name, db))
	return db
}

func (w *world) secret(name string) *corev1.Secret {
	w.t.Helper()
	secret := &corev1.Secret{}
	require.True(w.t, w.has(name, secret), name)
	return secret
}

func (w *world) edit(change func(*v1alpha1.MongoDBSpec)) {
	w.t.Helper()
	db := w.db()
	change(&db.Spec)
	db.Generation++
	require.NoError(w.t, w.Update(w.t.Context(), db))
}

func (w *world) ready() *metav1.Condition {
	return meta.FindStatusCondition(w.db().Status.Conditions, v1alpha1.ConditionReady)
}
