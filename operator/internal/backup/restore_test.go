package backup

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/job"
)

var source = backupstore.Owner{Namespace: "ns", UID: "uid-source"}

func (w *world) restore(name string) *v1alpha1.MongoDBRestore {
	w.store("from/", source, "app")
	r := &v1alpha1.MongoDBRestore{ObjectMeta: named(name), Spec: v1alpha1.MongoDBRestoreSpec{Database: "db", From: v1alpha1.RestoreSource{Path: "from/"}}}
	w.add(r)
	return r
}

func TestARestoreKilledAtAnyWriteResumesBehindItsFence(t *testing.T) {
	atEachWrite(t, func(w *world) {
		r := w.restore("r")
		w.onPod = func() {
			require.Equal(t, &v1alpha1.Fence{Restore: "r", RestoreUID: "uid-r", Closed: true, Loading: true}, w.db().Status.Fence)
			require.Len(t, w.accounts, 1, "an earlier job can still write")
		}
		w.settle(r)
		w.databases = []string{"app"}
		w.endJob(job.ReasonJobFailed)
		w.settle(r)
		w.endJob("")
		w.settle(r)
		require.Equal(t, v1alpha1.AwaitingInspection, r.Status.Phase)
		require.True(t, w.db().Fenced())
		w.requireNoAccess()

		r.Spec.Inspected = true
		require.NoError(t, w.Update(t.Context(), r))
		w.settle(r)
		require.Equal(t, v1alpha1.Completed, r.Status.Phase)
		require.False(t, w.db().Fenced())
	})
}

func TestARestoreThatCannotWorkShutsNobodyOut(t *testing.T) {
	for reason, spoil := range map[string]func(*world){
		"TargetNotEmpty":  func(w *world) { w.databases = []string{"app"} },
		"ArchiveMissing":  func(w *world) { w.objects.Delete("from/archive.gz") },
		"ArchiveDamaged":  func(w *world) { w.objects.Store("from/archive.gz", []byte("cut")) },
		"SameDatabase":    func(w *world) { w.store("from/", backupstore.Owner{Namespace: "ns", UID: "uid-db"}, "app") },
		"OtherNamespace":  func(w *world) { w.store("from/", backupstore.Owner{Namespace: "theirs"}, "app") },
		"DatabaseDiffers": func(w *world) { w.store("from/", source, "shop") },
	} {
		w := newWorld(t)
		r := w.restore("r")
		spoil(w)
		w.pass(r)
		require.Equal(t, reason, reasonOf(r.Status.Conditions))
		require.Equal(t, v1alpha1.Failed, r.Status.Phase)
		require.False(t, w.db().Fenced())
	}
}

func TestAWriteThatBeatsTheFenceIsKept(t *testing.T) {
	w := newWorld(t)
	r := w.restore("r")
	w.pass(r)
	require.True(t, w.db().Fenced())
	w.databases = []string{"app"}
	w.settle(r)
	require.Equal(t, "TargetNotEmpty", reasonOf(r.Status.Conditions))
	require.False(t, w.db().Fenced())
	require.Empty(t, w.pods())
}

func TestNothingIsLoadedWhileABindingHasItsAccount(t *testing.T) {
	w := newWorld(t)
	w.add(&v1alpha1.MongoDBBinding{ObjectMeta: named("shop"), Spec: v1alpha1.MongoDBBindingSpec{Database: "db"}})
	r := w.restore("r")
	w.settle(r)
	require.Equal(t, "Fencing", reasonOf(r.Status.Conditions))
	require.Empty(t, w.pods())
}

func TestTheFenceOutlastsARestoreThatFailsOrIsDeleted(t *testing.T) {
	w := newWorld(t)
	first, second, third := w.restore("first"), w.restore("second"), w.restore("third")
	w.settle(first)
	w.databases = []string{"app"}
	w.settle(second)
	require.Equal(t, "TargetBusy", reasonOf(second.Status.Conditions))

	w.endJob(job.ReasonArchiveDamaged)
	w.settle(first)
	require.Equal(t, v1alpha1.Failed, first.Status.Phase)
	require.Equal(t, job.ReasonArchiveDamaged, reasonOf(first.Status.Conditions))
	require.Equal(t, "first", w.db().Status.Fence.Restore)

	w.settle(second)
	require.Equal(t, v1alpha1.Running, second.Status.Phase)
	require.NoError(t, w.Delete(t.Context(), second))
	w.settle(second)
	require.False(t, w.fresh(second))
	require.Equal(t, "second", w.db().Status.Fence.Restore)
	w.requireNoAccess()

	w.settle(third)
	require.Equal(t, v1alpha1.Running, third.Status.Phase)
}

func TestANamesakeIsNeverRestoredInto(t *testing.T) {
	w := newWorld(t)
	r := w.restore("r")
	w.settle(r)
	namesake := w.db()
	require.NoError(t, w.Delete(t.Context(), namesake))
	namesake.UID, namesake.ResourceVersion, namesake.Status.Fence = "another", "", nil
	w.add(namesake)
	w.settle(r)
	require.Equal(t, reasonDatabaseGone, reasonOf(r.Status.Conditions))
	require.Empty(t, w.pods())
}
