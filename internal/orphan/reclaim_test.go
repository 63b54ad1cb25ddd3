package orphan

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/orphan/orphantest"
)

func TestRetainedDataGoesOnlyWhenNamed(t *testing.T) {
	w := newWorld(t)
	alive, lost, kept, other := w.alive("alive"), w.dead("lost"), w.dead("kept"), w.dead("other")
	w.everything(alive, "Delete")
	w.everything(lost, "Delete")
	w.everything(kept, "Retain")
	w.prefix(other, "Retain")
	report := w.scan()
	require.NoError(t, w.reclaim(report))
	require.Len(t, report.Reclaimed, 5)
	require.Equal(t, summary(w.scan()), summary(report))
	require.Empty(t, w.bucket.Keys(lost.Folder()))
	require.Len(t, w.bucket.Keys(""), 9)
	require.Equal(t, []string{"data-alive-0", "data-kept-0"}, w.Names("PersistentVolumeClaim"))
	require.Equal(t, []string{"alive", "kept"}, w.Names("MongoDBBackup"))
	require.Equal(t, []string{"alive"}, w.Names("MongoDBBackupPlan"))

	id := idOf(report, KindPrefix, "kept")
	for _, wrong := range []string{"", "prefix/main/ns/", id[:len(id)-2], "prefix/main/" + alive.Folder(), "claim/ns/data-kept-0"} {
		require.ErrorContains(t, w.reclaim(report, id, wrong), "nothing with this id")
	}
	require.Len(t, w.bucket.Keys(""), 9)

	require.NoError(t, w.reclaim(report, id))
	require.Empty(t, w.bucket.Keys(kept.Folder()))
	require.Len(t, w.bucket.Keys(""), 6)
	require.Len(t, w.Names("PersistentVolumeClaim"), 2)
}

func TestWhatIsNeverReclaimed(t *testing.T) {
	w := newWorld(t)
	foreign, bare, damaged, moved, deeper := w.dead("foreign"), w.dead("bare"), w.dead("damaged"), w.dead("moved"), w.dead("deeper")
	foreign.Cluster = "another"
	w.prefix(foreign, "Delete")
	w.bucket.Put(bare.Folder()+"b/archive.gz", []byte("x"), old)
	w.bucket.Put(damaged.Folder()+"owner.json", []byte(`{"policy": "Delete"}`), old)
	w.mark(moved.Folder(), w.dead("moved"), "Delete")
	w.mark("copies/"+deeper.Folder(), deeper, "Delete")
	w.bucket.Put("notes.txt", []byte("x"), old)
	w.AddClaim("ns", "db", w.dead("db").UID, "Delete").SetName("copy-of-db")
	w.AddClaim("ns", "unlabelled", "", "Delete")
	keys := w.bucket.Keys("")

	report := w.scan()
	require.Equal(t, []int{0, 0, 1, 6}, []int{report.Count(Orphaned), report.Count(Retained), report.Count(Foreign), report.Count(Unmarked)}, summary(report))
	require.NoError(t, w.reclaim(report))
	for _, item := range report.Items {
		require.ErrorIs(t, w.reclaim(report, item.ID), ErrKept, item.ID)
	}
	require.Equal(t, keys, w.bucket.Keys(""))
	require.Len(t, w.Names("PersistentVolumeClaim"), 2)
}

func TestTheMinimumAge(t *testing.T) {
	w := newWorld(t)
	o := w.dead("db")
	w.prefix(o, "Delete")
	w.bucket.Put(o.Folder()+"c/archive.gz", []byte("x"), time.Hour)
	w.AddClaim("ns", "db", o.UID, "Delete").SetCreationTimestamp(metav1.Now())
	report := w.scan()
	require.NoError(t, w.reclaim(report))
	require.Empty(t, report.Reclaimed)
	require.Len(t, report.Items, 2)
	for _, item := range report.Items {
		require.ErrorContains(t, w.reclaim(report, item.ID), "the minimum age is 24h")
	}
}

func TestOnlyByName(t *testing.T) {
	w := newWorld(t)
	w.prefix(w.dead("db"), "Delete")
	report := w.scan()
	report.Items[0].OnlyByName = true
	require.NoError(t, w.reclaim(report))
	require.NotEmpty(t, w.bucket.Keys(""))
	require.NoError(t, w.reclaim(report, report.Items[0].ID))
	require.Empty(t, w.bucket.Keys(""))
}

func TestNamespacesConfineAReclaim(t *testing.T) {
	w := newWorld(t)
	outside := w.dead("outside")
	outside.Namespace = "ns2"
	w.everything(outside, "Delete")
	w.everything(w.dead("inside"), "Delete")
	w.scope.Namespaces = []string{"ns", "ns"}
	report := w.scan()
	require.NoError(t, w.reclaim(report))
	require.Len(t, report.Reclaimed, 4)
	w.scope.Namespaces = nil
	require.Equal(t, []string{"orphaned claim outside", "orphaned backup outside", "orphaned plan outside", "orphaned prefix outside"}, summary(w.scan()))
}

func TestAClaimThatIsToBeAdoptedIsNoOrphan(t *testing.T) {
	w := newWorld(t)
	o := w.dead("db")
	w.AddClaim("ns", "db", o.UID, "Delete")
	w.Add("MongoDB", "ns", "db", `"spec": {"storage": {"adoptFrom": %q}}`, o.UID)
	require.Empty(t, w.scan().Items)
}

func TestWhatChangesAfterTheScanIsKept(t *testing.T) {
	restore := func(w *world, namespace, fields string, args ...any) {
		w.Add("MongoDBRestore", namespace, "r", fields, args...)
	}
	for name, c := range map[string]struct {
		change func(w *world, o Owner, claim *orphantest.Object)
		kept   []Kind
	}{
		"nothing":           {func(*world, Owner, *orphantest.Object) {}, nil},
		"the owner is back": {func(w *world, o Owner, _ *orphantest.Object) { w.revive(o) }, []Kind{KindClaim, KindBackup, KindPrefix}},
		"a namesake":        {func(w *world, _ Owner, _ *orphantest.Object) { w.alive("db") }, nil},
		"a namesake adopts": {func(w *world, o Owner, _ *orphantest.Object) {
			w.Add("MongoDB", "ns", "db", `"spec": {"storage": {"adoptFrom": %q}}`, o.UID)
		}, []Kind{KindClaim}},
		"the claim is edited":   {func(_ *world, _ Owner, claim *orphantest.Object) { claim.SetResourceVersion("2") }, []Kind{KindClaim}},
		"the claim is replaced": {func(_ *world, _ Owner, claim *orphantest.Object) { claim.SetUID("new") }, []Kind{KindClaim}},
		"the claim is mounted": {func(w *world, _ Owner, _ *orphantest.Object) {
			w.Add("Pod", "ns", "p", `"spec": {"volumes": [{"persistentVolumeClaim": {"claimName": "data-db-0"}}]}`)
		}, []Kind{KindClaim}},
		"the marker says Retain": {func(w *world, o Owner, _ *orphantest.Object) { w.mark(o.Folder(), o, "Retain") }, []Kind{KindPrefix}},
		"the marker is gone":     {func(w *world, o Owner, _ *orphantest.Object) { w.bucket.Remove(o.Folder() + "owner.json") }, []Kind{KindPrefix}},
		"a write":                {func(w *world, o Owner, _ *orphantest.Object) { w.bucket.Put(o.Folder()+"new", nil, 0) }, []Kind{KindPrefix}},
		"a restore by path": {func(w *world, o Owner, _ *orphantest.Object) {
			restore(w, "ns2", `"spec": {"from": {"path": "%sb/"}}`, o.Folder())
		}, []Kind{KindPrefix}},
		"a restore by name": {func(w *world, _ Owner, _ *orphantest.Object) {
			restore(w, "ns", `"spec": {"from": {"backup": "db"}}`)
		}, []Kind{KindBackup, KindPrefix}},
		"a restore whose backup is gone": {func(w *world, o Owner, _ *orphantest.Object) {
			restore(w, "ns", `"spec": {"from": {"backup": "gone"}}, "status": {"phase": "Running", "location": {"path": "%sb/"}}`, o.Folder())
		}, []Kind{KindPrefix}},
		"a restore that is over": {func(w *world, _ Owner, _ *orphantest.Object) {
			restore(w, "ns", `"spec": {"from": {"backup": "db"}}, "status": {"phase": "Completed"}`)
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			o := w.dead("db")
			w.prefix(o, "Delete")
			w.backup(o, "main")
			claim := w.AddClaim("ns", "db", o.UID, "Delete")
			report := w.scan()
			c.change(w, o, claim)
			require.NoError(t, w.reclaim(report))
			var told, left []Kind
			for _, item := range report.Items {
				require.Contains(t, item.Note, "kept: ")
				told = append(told, item.Kind)
			}
			for kind, names := range map[Kind][]string{KindClaim: w.Names("PersistentVolumeClaim"), KindBackup: w.Names("MongoDBBackup"), KindPrefix: w.bucket.Keys(o.Folder() + "b/")} {
				if len(names) > 0 {
					left = append(left, kind)
				}
			}
			require.Equal(t, c.kept, told)
			require.ElementsMatch(t, c.kept, left)
		})
	}
}

func TestAFailedSecondLookupDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.everything(w.dead("db"), "Delete")
	report := w.scan()
	for _, code := range []int{http.StatusForbidden, http.StatusNotFound} {
		w.Before = func(r *http.Request) int {
			if strings.HasSuffix(r.URL.Path, "/mongodbs") {
				return code
			}
			return 0
		}
		for _, item := range report.Items {
			require.ErrorContains(t, w.reclaim(report, item.ID), http.StatusText(code))
		}
	}
	w.Before = nil
	require.Len(t, w.scan().Items, 4)
}

func TestAnInterruptedPurgeLeavesItsMarker(t *testing.T) {
	w := newWorld(t)
	o := w.dead("db")
	w.prefix(o, "Delete")
	w.bucket.Put(o.Folder()+"z/archive.gz", nil, old)
	w.bucket.Refuse(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "z/archive.gz") })
	require.ErrorContains(t, w.reclaim(w.scan()), "AccessDenied")
	require.Equal(t, []string{o.Folder() + "owner.json", o.Folder() + "z/archive.gz"}, w.bucket.Keys(""))
	w.bucket.Refuse(nil)
	require.NoError(t, w.reclaim(w.scan()))
	require.Empty(t, w.bucket.Keys(""))
}

func TestWhatAFinalizerHoldsIsNotReclaimed(t *testing.T) {
	w := newWorld(t)
	w.scope.deleteWait = time.Millisecond
	w.backup(w.dead("held"), "main").SetFinalizers([]string{Group + "/cleanup"})
	report := w.scan()
	require.NoError(t, w.reclaim(report))
	require.Empty(t, report.Reclaimed)
	require.Contains(t, report.Items[0].Note, "the finalizer "+Group+"/cleanup holds it")
}

func TestAReclaimWaitsForAFinalizer(t *testing.T) {
	w := newWorld(t)
	b := w.backup(w.dead("db"), "main")
	b.SetFinalizers([]string{Group + "/cleanup"})
	looks := 0
	w.Before = func(*http.Request) int {
		if b.GetDeletionTimestamp() != nil {
			if looks++; looks == 2 {
				b.SetUID("namesake")
			}
		}
		return 0
	}
	report := w.scan()
	require.NoError(t, w.reclaim(report))
	require.Len(t, report.Reclaimed, 1)
	require.Equal(t, 2, looks)
}
