package guard

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
)

func owner(uid types.UID, generation int64) *v1alpha1.MongoDB {
	return &v1alpha1.MongoDB{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db", UID: uid, Generation: generation}}
}

func deleting(db *v1alpha1.MongoDB) *v1alpha1.MongoDB {
	db.DeletionTimestamp, db.Finalizers = new(metav1.Now()), []string{v1alpha1.Finalizer}
	return db
}

func claimOf(uid string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: "data", UID: "claim", Labels: map[string]string{v1alpha1.OwnerUIDLabel: uid},
	}}
}

func cluster(t *testing.T, objects ...client.Object) client.WithWatch {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
}

func TestDestructiveCalls(t *testing.T) {
	for _, c := range []struct {
		name       string
		seen, live *v1alpha1.MongoDB
		claimOwner string
		want       error
	}{
		{"its own", owner("a", 1), owner("a", 1), "a", nil},
		{"its own, while being deleted", deleting(owner("a", 2)), deleting(owner("a", 2)), "a", nil},
		{"a namesake's", deleting(owner("a", 2)), owner("b", 1), "b", ErrNotOwned},
		{"nobody's", owner("a", 1), owner("a", 1), "", ErrNotOwned},
		{"the owner was replaced", owner("a", 1), owner("b", 1), "a", outcome.ErrStale},
		{"the owner is gone", owner("a", 1), nil, "a", outcome.ErrStale},
		{"the spec has changed", owner("a", 1), owner("a", 2), "a", outcome.ErrStale},
		{"the owner is now being deleted", owner("a", 1), deleting(owner("a", 1)), "a", outcome.ErrStale},
	} {
		t.Run(c.name, func(t *testing.T) {
			claim := claimOf(c.claimOwner)
			live := cluster(t, claim)
			if c.live != nil {
				live = cluster(t, claim, c.live)
			}
			var writes int
			g := Guard{Live: live, Client: interceptor.NewClient(live, interceptor.Funcs{
				Update: func(context.Context, client.WithWatch, client.Object, ...client.UpdateOption) error {
					writes++
					return nil
				},
				Delete: func(_ context.Context, _ client.WithWatch, _ client.Object, opts ...client.DeleteOption) error {
					writes++
					require.Equal(t, claim.UID, *(&client.DeleteOptions{}).ApplyOptions(opts).Preconditions.UID)
					return nil
				},
			})}
			require.ErrorIs(t, g.Update(t.Context(), c.seen, claim), c.want)
			require.ErrorIs(t, g.Delete(t.Context(), c.seen, claim), c.want)
			require.Equal(t, map[bool]int{true: 2}[c.want == nil], writes)
		})
	}
}

func TestAFailedReadPermitsNothing(t *testing.T) {
	db, claim, refused := owner("a", 1), claimOf("a"), errors.New("refused")
	live := cluster(t, db, claim)
	g := Guard{Client: live, Live: interceptor.NewClient(live, interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return refused
		},
	})}
	require.ErrorIs(t, g.Delete(t.Context(), db, claim), refused)
	require.NoError(t, live.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
}

func TestAnAdoptedClaimIsSafeFromAnOldCopy(t *testing.T) {
	db, claim := owner("b", 1), claimOf("a")
	live := cluster(t, db, claim)
	g := Guard{Client: live, Live: live}
	old := claim.DeepCopy()

	require.ErrorIs(t, g.Adopt(t.Context(), db, claim, "c"), ErrNotOwned)
	require.NoError(t, g.Adopt(t.Context(), db, claim, "a"))
	require.NoError(t, live.Get(t.Context(), client.ObjectKeyFromObject(claim), claim))
	require.True(t, Owns(db, claim))
	require.ErrorIs(t, g.Unchanged(t.Context(), old), outcome.ErrStale)
	require.NoError(t, g.Unchanged(t.Context(), claim))
}

func TestFetch(t *testing.T) {
	fetch := func(cached, live client.Client) (bool, error) {
		return Guard{Client: cached, Live: live}.Fetch(t.Context(), owner("a", 1), "data", &corev1.PersistentVolumeClaim{})
	}
	for _, cached := range []client.Client{cluster(t), cluster(t, claimOf("old"))} {
		found, err := fetch(cached, cluster(t, claimOf("a")))
		require.NoError(t, err)
		require.True(t, found, "the cache's word was taken that there is none")

		found, err = fetch(cached, cluster(t))
		require.NoError(t, err)
		require.False(t, found)
	}
	_, err := fetch(cluster(t), cluster(t, claimOf("b")))
	require.ErrorContains(t, err, "belongs to UID b")
	_, err = fetch(cluster(t), cluster(t, claimOf("")))
	require.ErrorContains(t, err, "not made by this operator")
}
