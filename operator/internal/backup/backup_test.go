package backup

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/job"
)

func (w *world) backup() *v1alpha1.MongoDBBackup {
	b := &v1alpha1.MongoDBBackup{ObjectMeta: named("b"), Spec: v1alpha1.MongoDBBackupSpec{Database: "db"}}
	w.add(b)
	return b
}

// attempt has a backup's next job store an archive, and then end.
func (w *world) attempt(b *v1alpha1.MongoDBBackup, reason string) {
	w.settle(b)
	w.store(b.Status.Location.Path, source, "app")
	w.endJob(reason)
	w.settle(b)
}

func TestABackupKilledAtAnyWriteEndsWithOneArchive(t *testing.T) {
	atEachWrite(t, func(w *world) {
		b := w.backup()
		w.attempt(b, job.ReasonJobFailed)
		w.attempt(b, "")
		require.Equal(t, v1alpha1.Completed, b.Status.Phase)
		require.Len(t, w.keys(b.Status.Location.Path), 2)
		require.Len(t, w.keys(""), 2)
		w.requireNoAccess()
	})
}

func TestABackupThatFailsLeavesNothingInTheBucket(t *testing.T) {
	w := newWorld(t)
	b := w.backup()
	for range maxFailures {
		w.attempt(b, job.ReasonJobFailed)
	}
	require.Equal(t, v1alpha1.Failed, b.Status.Phase)
	require.Contains(t, b.Status.Conditions[0].Message, "it broke")
	require.Empty(t, w.keys(""))
	w.requireNoAccess()
}

func TestAJobsWordIsNotEnough(t *testing.T) {
	w := newWorld(t)
	b := w.backup()
	w.settle(b)
	w.endJob("")
	w.settle(b)
	require.Equal(t, job.ReasonArchiveMissing, reasonOf(b.Status.Conditions))
}

func TestAFencedDatabaseIsNotBackedUp(t *testing.T) {
	w := newWorld(t)
	w.pass(w.restore("r"))
	b := w.backup()
	w.settle(b)
	require.Equal(t, reasonFenced, reasonOf(b.Status.Conditions))
	require.Empty(t, w.pods())
}

func TestAnArchiveGoesWithItsResourceOnlyUnderDelete(t *testing.T) {
	for policy, left := range map[v1alpha1.DeletionPolicy]int{v1alpha1.Retain: 2, v1alpha1.Delete: 0} {
		w := newWorld(t)
		b := w.backup()
		w.attempt(b, "")
		db := w.db()
		db.Spec.Backup.DeletionPolicy = policy
		require.NoError(t, w.Update(t.Context(), db))
		require.NoError(t, w.Delete(t.Context(), b))
		w.settle(b)
		require.False(t, w.fresh(b))
		require.Len(t, w.keys(""), left)
		require.Empty(t, w.pods())
	}
}

func TestAJobGoesEvenIfItsOwnersFinalizerWasStripped(t *testing.T) {
	w := newWorld(t)
	b := w.backup()
	w.settle(b)
	require.Len(t, w.pods(), 1)
	b.Finalizers = nil
	require.NoError(t, w.Update(t.Context(), b))
	require.NoError(t, w.Delete(t.Context(), b))
	w.pass(b)
	require.Empty(t, w.pods())
}

func TestACopiedStatusGivesABackupNoClaimToAFolder(t *testing.T) {
	for _, databaseUID := range []string{"", "gone"} {
		w := newWorld(t)
		folder := at("ns/db/b-original-1/")
		w.store(folder.Path, source, "app")
		b := w.backup()
		b.Status.Phase, b.Status.Attempt, b.Status.Location, b.Status.DatabaseUID = v1alpha1.Running, 1, new(folder), databaseUID
		require.NoError(t, w.Status().Update(t.Context(), b))
		w.settle(b)
		require.NotEqual(t, &folder, b.Status.Location)
		require.Len(t, w.keys(folder.Path), 2)
	}
}
