package binding

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/pki"
	"github.com/assay/assay/operator/internal/replset"
)

// world is an API server and the accounts of one database in it.
type world struct {
	client.Client
	t                   *testing.T
	db                  *v1alpha1.MongoDB
	versions, passwords map[string]string
	down                bool
}

func (w *world) accounts(context.Context, *v1alpha1.MongoDB) (accounts, error) {
	if w.down {
		return nil, outcome.Wait("NoPrimary", "no primary")
	}
	return stored{w}, nil
}

type stored struct{ w *world }

func (s stored) Close() {}

func (s stored) List(context.Context) (map[string]string, error) {
	return maps.Clone(s.w.versions), nil
}

func (s stored) Put(_ context.Context, a replset.Account, version string, _ bool) error {
	s.w.versions[a.Username], s.w.passwords[a.Username] = version, a.Password
	return nil
}

func (s stored) Revoke(_ context.Context, username string) error {
	delete(s.w.versions, username)
	delete(s.w.passwords, username)
	return nil
}

func newWorld(t *testing.T) *world {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	db := &v1alpha1.MongoDB{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db", UID: "db-uid"},
		Spec:       v1alpha1.MongoDBSpec{Members: 3, Database: "app"},
		Status: v1alpha1.MongoDBStatus{
			Initialized: true, Members: 3, Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}},
		},
	}
	bundle := &corev1.Secret{ObjectMeta: objects.Meta(db, "db-ca"), Data: map[string][]byte{pki.CAKey: []byte("ca")}}
	store := fake.NewClientBuilder().WithScheme(scheme).WithObjects(db, bundle).WithStatusSubresource(&v1alpha1.MongoDBBinding{}).Build()
	return &world{Client: store, t: t, db: db, versions: map[string]string{}, passwords: map[string]string{}}
}

// reconcile uses a new operator each time, so nothing rests on its memory.
func (w *world) reconcile() {
	r := &reconciler{guard: guard.Guard{Client: w.Client, Live: w.Client}, events: &events.FakeRecorder{}, connect: w.accounts}
	_, err := r.Reconcile(w.t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(w.db)})
	require.NoError(w.t, err)
}

func (w *world) bind(name string) *v1alpha1.MongoDBBinding {
	b := &v1alpha1.MongoDBBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name + "-uid")},
		Spec:       v1alpha1.MongoDBBindingSpec{Database: "db", Selector: metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}},
	}
	require.NoError(w.t, w.Create(w.t.Context(), b))
	w.reconcile()
	require.True(w.t, w.has(name, b))
	return b
}

func (w *world) has(name string, obj client.Object) bool {
	err := w.Get(w.t.Context(), client.ObjectKey{Namespace: "ns", Name: name}, obj)
	require.NoError(w.t, client.IgnoreNotFound(err))
	return err == nil
}

func reason(b *v1alpha1.MongoDBBinding) string {
	return meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionReady).Reason
}

func TestRemovalShutsTheNetworkAtOnceAndWaitsForTheAccount(t *testing.T) {
	w := newWorld(t)
	shop, other := w.bind("shop"), w.bind("other")
	require.Len(t, w.passwords, 2)

	w.down = true
	require.NoError(t, w.Delete(t.Context(), shop))
	w.reconcile()
	require.False(t, w.has("shop-binding", &networkingv1.NetworkPolicy{}))
	require.True(t, w.has("shop", shop))
	require.Equal(t, "NoPrimary", reason(shop))

	w.down = false
	w.reconcile()
	require.False(t, w.has("shop", shop))
	require.False(t, w.has("shop-binding", &corev1.Secret{}))
	require.Len(t, w.passwords, 1)
	require.Contains(t, w.passwords, objects.BindingAccount(other))
	require.True(t, w.has("other-binding", &networkingv1.NetworkPolicy{}))
}

func TestAStrippedFinalizerLeavesNoAccount(t *testing.T) {
	w := newWorld(t)
	b := w.bind("shop")
	b.Finalizers = nil
	require.NoError(t, errors.Join(w.Update(t.Context(), b), w.Delete(t.Context(), b)))
	w.reconcile()
	require.Empty(t, w.passwords)
}

func TestAFenceTakesTheAccountAndGivesTheSamePasswordBack(t *testing.T) {
	w := newWorld(t)
	b := w.bind("shop")
	before := maps.Clone(w.passwords)

	w.db.Status.Fence = &v1alpha1.Fence{Restore: "r", RestoreUID: "r-uid"}
	require.NoError(t, w.Update(t.Context(), w.db))
	w.down = true
	w.reconcile()
	require.ErrorContains(t, AwaitFenced(t.Context(), w, w.db), "binding shop")

	w.down = false
	late := w.bind("late")
	require.Equal(t, reasonFenced, reason(late))
	require.Empty(t, w.passwords)
	require.NoError(t, AwaitFenced(t.Context(), w, w.db))

	w.db.Status.Fence = nil
	require.NoError(t, w.Update(t.Context(), w.db))
	w.reconcile()
	require.Len(t, w.passwords, 2)
	require.Equal(t, before[objects.BindingAccount(b)], w.passwords[objects.BindingAccount(b)])
}

func TestAChangedPasswordReachesTheAccountAndTheURI(t *testing.T) {
	w := newWorld(t)
	b, secret := w.bind("shop"), &corev1.Secret{}
	require.True(t, w.has(b.Status.Binding.Name, secret))
	secret.Data["password"] = []byte("p@ss/word")
	require.NoError(t, w.Update(t.Context(), secret))
	w.reconcile()
	require.Equal(t, "p@ss/word", w.passwords[objects.BindingAccount(b)])
	require.True(t, w.has(secret.Name, secret))
	require.Contains(t, string(secret.Data["uri"]), ":p%40ss%2Fword@db-0.")
}

func TestAnothersSecretIsNeitherUsedNorDeleted(t *testing.T) {
	w := newWorld(t)
	theirs := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop-binding"}}
	require.NoError(t, w.Create(t.Context(), theirs))
	b := w.bind("shop")
	require.Equal(t, "NameTaken", reason(b))
	require.Empty(t, w.passwords)

	require.NoError(t, w.Delete(t.Context(), b))
	w.reconcile()
	require.False(t, w.has("shop", b))
	require.True(t, w.has("shop-binding", theirs))
}
