package database

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/pki"
)

func (w *world) requireConsistentTLS() pki.Material {
	w.t.Helper()
	material := pki.MaterialFrom(w.secret("db-member-tls").Data)
	require.Equal(w.t, w.secret("db-ca").Data[pki.CAKey], material.CA)
	require.NoError(w.t, material.Verify(objects.Hosts(w.db(), "cluster.local", v1alpha1.MaxMembers), time.Now()))
	return material
}

// crashAtEachWrite runs prepare, crashes the operator after one more write each
// time, restarts it, and runs verify.
func crashAtEachWrite(t *testing.T, prepare func() *world, verify func(*world)) {
	t.Helper()
	for n, crashed := 1, true; crashed; n++ {
		w := prepare()
		w.writes, w.crashAfter = nil, n
		crashed = w.reconcile()
		require.True(t, crashed || n > 1, "there was no write to crash after")
		w.crashAfter = 0
		w.reconcile()
		verify(w)
	}
}

func TestCreationSurvivesACrashAfterAnyWrite(t *testing.T) {
	crashAtEachWrite(t, func() *world { return newWorld(t, newDB("a")) }, func(w *world) {
		require.Equal(t, "patch *v1alpha1.MongoDB db", w.writes[0], "the finalizer must come first")
		require.Contains(t, w.db().Finalizers, v1alpha1.Finalizer)
		require.True(t, w.has("db", &appsv1.StatefulSet{}))
		require.NotEmpty(t, w.secret("db-keyfile").Data["keyfile"])
		w.requireConsistentTLS()
		require.NotContains(t, w.writes, "update *v1.Secret db-app", "a password was replaced")
	})
}

func TestRotationSurvivesACrashAfterAnyWrite(t *testing.T) {
	var oldTrust []byte
	crashAtEachWrite(t, func() *world {
		w := newWorld(t, newDB("a"))
		w.reconcile()
		oldTrust = w.requireConsistentTLS().CA
		w.edit(func(s *v1alpha1.MongoDBSpec) { s.TLS.CAGeneration++ })
		return w
	}, func(w *world) {
		material := w.requireConsistentTLS()
		require.Equal(t, 2, bytes.Count(material.CA, []byte("BEGIN")), "one request makes one CA")
		material.CA = oldTrust
		require.NoError(t, material.Verify(nil, time.Now()))
	})
}

func TestDeletionSurvivesACrashAfterAnyWrite(t *testing.T) {
	for _, policy := range []v1alpha1.DeletionPolicy{v1alpha1.Delete, v1alpha1.Retain} {
		crashAtEachWrite(t, func() *world {
			db := newDB("a")
			db.Spec.Storage.DeletionPolicy, db.Finalizers = policy, []string{"example.com/other"}
			w := newWorld(t, db, claimOf(db, 0), claimOf(db, 1), claimOf(newDB("older"), 5))
			w.reconcile()
			require.NoError(t, w.DeleteAllOf(t.Context(), &corev1.Secret{}))
			require.NoError(t, w.Delete(t.Context(), db))
			return w
		}, func(w *world) {
			require.Equal(t, []string{"example.com/other"}, w.db().Finalizers)
			require.False(t, w.has("db", &appsv1.StatefulSet{}))
			require.Equal(t, policy == v1alpha1.Retain, w.has("data-db-1", &corev1.PersistentVolumeClaim{}))
			require.True(t, w.has("data-db-5", &corev1.PersistentVolumeClaim{}), "a namesake's claim was deleted")
			for _, write := range w.writes {
				require.NotContains(t, write, "create", "nothing can be created in a terminating namespace")
			}
		})
	}
}

func TestAStaleViewWritesNothing(t *testing.T) {
	deleted, smaller := newDB("old"), newDB("new")
	deleted.DeletionTimestamp, deleted.Finalizers = new(metav1.Now()), []string{v1alpha1.Finalizer}
	smaller.Spec.Members = 1
	for _, stale := range []*v1alpha1.MongoDB{deleted, smaller, newDB("old")} {
		db := newDB("new")
		w := newWorld(t, db, claimOf(db, 0), claimOf(db, 2))
		w.reconcile()
		w.writes, w.stale = nil, stale
		w.reconcile()
		require.Empty(t, w.writes)
	}
}

func TestAStaleCAIssuesNothing(t *testing.T) {
	w := newWorld(t, newDB("a"))
	w.reconcile()
	old := w.secret("db-ca-key")
	require.NoError(t, w.Delete(t.Context(), old))
	w.reconcile()
	w.writes, w.stale = nil, old
	w.reconcile()
	require.Empty(t, w.writes)
}

func TestClaimsThatMustNotBeMounted(t *testing.T) {
	terminating, handMade := claimOf(newDB("a"), 1), claimOf(newDB("a"), 1)
	terminating.DeletionTimestamp, terminating.Finalizers = new(metav1.Now()), []string{"example.com/hold"}
	handMade.Labels = nil
	for reason, claim := range map[string]*corev1.PersistentVolumeClaim{
		"ClaimRetained": claimOf(newDB("older"), 2), "ClaimTerminating": terminating, "ClaimForeign": handMade,
	} {
		db := newDB("a")
		db.Spec.Storage.AdoptFrom = "another"
		w := newWorld(t, db, claim)
		w.reconcile()
		require.Equal(t, reason, w.ready().Reason)
		require.Contains(t, w.ready().Message, claim.Name)
		require.False(t, w.has("db", &appsv1.StatefulSet{}), reason)
	}
}

func TestALostKeyfileIsNotReplacedUnderRunningMembers(t *testing.T) {
	w := newWorld(t, newDB("a"))
	w.reconcile()
	require.NoError(t, w.Delete(t.Context(), w.secret("db-keyfile")))
	w.reconcile()
	require.Equal(t, "KeyfileLost", w.ready().Reason)

	require.NoError(t, w.DeleteAllOf(t.Context(), &appsv1.StatefulSet{}))
	w.reconcile()
	require.NotEmpty(t, w.secret("db-keyfile").Data["keyfile"])
	require.True(t, w.has("db", &appsv1.StatefulSet{}))
}

func TestNeedsIssue(t *testing.T) {
	now, hosts := time.Now(), []string{"db-0"}
	ca, err := pki.NewAuthority("db", 0, now)
	require.NoError(t, err)
	material, err := ca.Issue("db", hosts, now, 3*time.Hour)
	require.NoError(t, err)
	have := material.Data()
	have[generationKey] = []byte("0")
	spec, asked, early := newDB("a").Spec.TLS, newDB("a").Spec.TLS, newDB("a").Spec.TLS
	asked.LeafGeneration, early.RenewBefore = 1, &metav1.Duration{Duration: 170 * time.Minute}

	require.False(t, needsIssue(have, spec, ca.Bundle(), hosts, now.Add(119*time.Minute)))
	require.True(t, needsIssue(have, spec, ca.Bundle(), hosts, now.Add(121*time.Minute)), "a third of its life is left")
	require.True(t, needsIssue(have, early, ca.Bundle(), hosts, now.Add(11*time.Minute)), "renewBefore has come")
	require.True(t, needsIssue(have, asked, ca.Bundle(), hosts, now), "it was asked for")
	require.True(t, needsIssue(have, spec, nil, hosts, now), "the trusted CAs have changed")
	require.True(t, needsIssue(have, spec, ca.Bundle(), []string{"db-1"}, now), "a name is missing")
	require.True(t, needsIssue(nil, spec, ca.Bundle(), hosts, now), "there is none")
}

func TestAReplacementSeenAsAnUpdateIsReconciled(t *testing.T) {
	require.True(t, intentChanged(event.UpdateEvent{ObjectOld: newDB("a"), ObjectNew: newDB("b")}))
	require.False(t, intentChanged(event.UpdateEvent{ObjectOld: newDB("a"), ObjectNew: newDB("a")}))
}
