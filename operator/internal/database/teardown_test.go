package database

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/internal/shared/backupstore/storetest"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
)

const (
	ownMarker    = "ns/db-a/owner.json"
	ownArchive   = "ns/db-a/b/archive.gz"
	olderArchive = "ns/db-older/b/archive.gz"
)

// storeWorld has a database with UID a and a store, in whose bucket an older namesake has left a backup.
type storeWorld struct {
	*world
	bucket *storetest.Bucket
}

func newStoreWorld(t *testing.T, policy v1alpha1.DeletionPolicy, objs ...client.Object) storeWorld {
	bucket := &storetest.Bucket{}
	s3 := httptest.NewServer(bucket)
	t.Cleanup(s3.Close)
	bucket.Put(olderArchive, nil, 0)
	db := newDB("a")
	db.Spec.Backup = &v1alpha1.BackupSpec{Store: "store", DeletionPolicy: policy}
	return storeWorld{newWorld(t, append(objs, db,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem, UID: "cluster"}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: "store", Labels: map[string]string{v1alpha1.StoreLabel: "true"}}, Data: storetest.Secret(s3.URL)},
	)...), bucket}
}

func (w storeWorld) delete() {
	require.NoError(w.t, w.Delete(w.t.Context(), w.db()))
	w.reconcile()
}

func (w storeWorld) gone() bool { return !w.has(key.Name, &v1alpha1.MongoDB{}) }

func (w storeWorld) marker() (m backupstore.Marker) {
	require.NoError(w.t, json.Unmarshal(w.bucket.Get(ownMarker), &m))
	return m
}

func backupOf(name, databaseUID string) *v1alpha1.MongoDBBackup {
	b := &v1alpha1.MongoDBBackup{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: name}}
	b.Spec.Database, b.Status.DatabaseUID, b.Status.Phase = key.Name, databaseUID, v1alpha1.Completed
	return b
}

func everything(*http.Request) bool { return true }

func TestDeletePurgesOnlyItsOwnThroughACrashAfterAnyWrite(t *testing.T) {
	var s storeWorld
	crashAtEachWrite(t, func() *world {
		later, other := backupOf("later", ""), backupOf("other", "")
		later.CreationTimestamp, other.Spec.Database = metav1.NewTime(time.Now().Add(time.Hour)), "other"
		s = newStoreWorld(t, v1alpha1.Delete, backupOf("own", "a"), backupOf("unpinned", ""), backupOf("older", "older"), later, other)
		s.reconcile()
		s.bucket.Put(ownArchive, nil, 0)
		require.NoError(t, s.DeleteAllOf(t.Context(), &corev1.Secret{}, client.InNamespace(key.Namespace)))
		require.NoError(t, s.Delete(t.Context(), s.db()))
		return s.world
	}, func(w *world) {
		require.True(t, s.gone())
		require.Equal(t, []string{olderArchive}, s.bucket.Keys(""))
		for name, stays := range map[string]bool{"own": false, "unpinned": false, "older": true, "later": true, "other": true} {
			require.Equal(t, stays, w.has(name, &v1alpha1.MongoDBBackup{}), name)
		}
	})
}

func TestADeleteAfterAnyWriteOfACreationLeavesNothing(t *testing.T) {
	for _, policy := range []v1alpha1.DeletionPolicy{v1alpha1.Delete, v1alpha1.Retain} {
		for n, crashed := 1, true; crashed; n++ {
			w := newStoreWorld(t, policy)
			w.crashAfter = n
			crashed, w.crashAfter = w.reconcile(), 0
			require.Equal(t, n > 1, len(w.bucket.Keys(ownMarker)) > 0, "the marker comes after the finalizer and the status")
			w.delete()
			require.True(t, w.gone())
			require.Equal(t, []string{olderArchive}, w.bucket.Keys(""))
		}
	}
}

func TestAPurgeWaitsForJobsRestoresAndTheStore(t *testing.T) {
	b := backupOf("running", "a")
	b.Finalizers = []string{v1alpha1.Finalizer, "example.com/other"}
	restore := &v1alpha1.MongoDBRestore{ObjectMeta: metav1.ObjectMeta{Namespace: "elsewhere", Name: "r"}}
	restore.Status.Phase, restore.Status.Location = v1alpha1.Running, &v1alpha1.Location{Path: "ns/db-a/b/"}
	w := newStoreWorld(t, v1alpha1.Delete, b, restore)
	w.reconcile()
	held := func(why string) {
		w.reconcile()
		require.Contains(t, w.ready().Message, why)
		require.NotEmpty(t, w.bucket.Keys(ownMarker))
	}
	w.delete()
	held("the restore elsewhere/r")
	require.NoError(t, w.Delete(t.Context(), restore))
	held("the backup running")
	require.True(t, w.has(b.Name, b))
	b.Finalizers = b.Finalizers[1:]
	require.NoError(t, w.Update(t.Context(), b))
	w.bucket.Refuse(everything)
	held("check the key in Secret own/store")
	w.bucket.Refuse(nil)
	w.reconcile()
	require.True(t, w.gone())
	require.Empty(t, w.bucket.Keys(ownMarker))
}

func TestAChangeToRetainThatComesWithTheDeleteIsRecorded(t *testing.T) {
	claim := claimOf(newDB("a"), 0)
	w := newStoreWorld(t, v1alpha1.Delete, claim, backupOf("own", "a"))
	w.reconcile()
	w.bucket.Put(ownArchive, nil, 0)
	require.Equal(t, backupstore.Marker{Owner: backupstore.Owner{Cluster: "cluster", Namespace: "ns", Name: "db", UID: "a"}, Policy: "Delete"}, w.marker())
	require.True(t, w.has(claim.Name, claim))
	require.Equal(t, "Delete", claim.Annotations[v1alpha1.PolicyAnnotation])

	w.edit(func(s *v1alpha1.MongoDBSpec) {
		s.Backup.DeletionPolicy, s.Storage.DeletionPolicy = v1alpha1.Retain, v1alpha1.Retain
	})
	w.bucket.Refuse(everything)
	w.delete()
	require.Equal(t, "StoreRefused", w.ready().Reason, "the marker still says Delete")
	w.bucket.Refuse(nil)
	w.reconcile()
	require.True(t, w.gone())
	require.Equal(t, "Retain", w.marker().Policy)
	require.Len(t, w.bucket.Keys(""), 3)
	require.True(t, w.has("own", &v1alpha1.MongoDBBackup{}))
	require.True(t, w.has(claim.Name, claim))
	require.Equal(t, "Retain", claim.Annotations[v1alpha1.PolicyAnnotation])
}

func TestRetainWaitsForAJobAndLeavesNoBackupToANamesake(t *testing.T) {
	running, scheduled := backupOf("running", "a"), backupOf("scheduled", "")
	running.Finalizers, running.Status.Phase, running.Status.Attempt = []string{v1alpha1.Finalizer}, v1alpha1.Running, 1
	scheduled.Labels, scheduled.CreationTimestamp = map[string]string{v1alpha1.PlanLabel: "plan"}, metav1.NewTime(time.Now().Add(time.Hour))
	w := newStoreWorld(t, v1alpha1.Retain, running, scheduled)
	w.reconcile()
	w.delete()
	require.Contains(t, w.ready().Message, "the backup running")
	require.True(t, w.has(running.Name, running))
	running.Status.Phase = v1alpha1.Failed
	require.NoError(t, w.Status().Update(t.Context(), running))
	w.reconcile()
	require.True(t, w.gone())
	require.True(t, w.has(scheduled.Name, scheduled))
	require.Equal(t, "a", scheduled.Status.DatabaseUID)
}

func TestRetainNeedsNoStoreOnceItsMarkerSaysSo(t *testing.T) {
	w := newStoreWorld(t, v1alpha1.Retain)
	w.reconcile()
	w.bucket.Refuse(everything)
	w.delete()
	require.True(t, w.gone())
	require.Equal(t, "Retain", w.marker().Policy)
}

func TestAStaleDeleteNeverPurges(t *testing.T) {
	w := newStoreWorld(t, v1alpha1.Delete, backupOf("own", "a"))
	w.reconcile()
	w.bucket.Put(ownArchive, nil, 0)
	require.NoError(t, w.Delete(t.Context(), w.db()))
	stale := w.db()
	w.edit(func(s *v1alpha1.MongoDBSpec) { s.Backup.DeletionPolicy = v1alpha1.Retain })
	require.ErrorContains(t, w.newReconciler().newPass(stale).settleBackups(t.Context()), "has changed")
	require.ErrorContains(t, w.newReconciler().newPass(stale).purgePrefix(t.Context()), "has changed")
	require.NotEmpty(t, w.bucket.Keys(ownArchive))
	require.True(t, w.has("own", &v1alpha1.MongoDBBackup{}))
}

func TestACopiedStatusGivesANamesakeNoClaimToAPrefix(t *testing.T) {
	for _, reconciled := range []bool{true, false} {
		w := newStoreWorld(t, v1alpha1.Delete)
		db := w.db()
		db.Finalizers = []string{v1alpha1.Finalizer}
		require.NoError(t, w.Update(t.Context(), db))
		db.Status.Backup = &v1alpha1.BackupPrefix{Location: v1alpha1.Location{Store: "store", Bucket: storetest.Name, Path: "ns/db-older/"}}
		require.NoError(t, w.Status().Update(t.Context(), db))
		if reconciled {
			w.reconcile()
			require.Equal(t, "ns/db-a/", w.db().Status.Backup.Path)
		}
		w.delete()
		require.True(t, w.gone())
		require.Equal(t, []string{olderArchive}, w.bucket.Keys(""))
	}
}

func TestAStuckPodDoesNotKeepRetainFromTheMarker(t *testing.T) {
	w := newStoreWorld(t, v1alpha1.Delete)
	w.reconcile()
	require.True(t, w.has(key.Name, &appsv1.StatefulSet{}))
	require.NoError(t, w.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: "db-0", Labels: objects.MemberLabels(w.db())}}))
	w.edit(func(s *v1alpha1.MongoDBSpec) { s.Backup.DeletionPolicy = v1alpha1.Retain })
	w.bucket.Refuse(everything)
	w.delete()
	require.False(t, w.has(key.Name, &appsv1.StatefulSet{}), "the store holds up no other step")
	w.bucket.Refuse(nil)
	w.reconcile()
	require.Contains(t, w.ready().Message, "pod db-0")
	require.Equal(t, "Retain", w.marker().Policy)
}

func TestAFailingStepDoesNotKeepRetainFromTheClaims(t *testing.T) {
	claim := claimOf(newDB("a"), 0)
	w := newWorld(t, newDB("a"), claim)
	w.reconcile()
	require.True(t, w.has(claim.Name, claim))
	require.Equal(t, "Delete", claim.Annotations[v1alpha1.PolicyAnnotation])
	w.edit(func(s *v1alpha1.MongoDBSpec) { s.Storage.DeletionPolicy = v1alpha1.Retain })
	r := w.newReconciler()
	r.client = interceptor.NewClient(w.WithWatch, interceptor.Funcs{Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
		return errCrashed
	}})
	require.NoError(t, w.DeleteAllOf(t.Context(), &corev1.Service{}, client.InNamespace(key.Namespace)))
	require.ErrorContains(t, r.newPass(w.db()).converge(t.Context()), errCrashed.Error())
	require.True(t, w.has(claim.Name, claim))
	require.Equal(t, "Retain", claim.Annotations[v1alpha1.PolicyAnnotation])
}
