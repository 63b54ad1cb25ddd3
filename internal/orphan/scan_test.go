package orphan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/shared/backupstore/storetest"
)

func TestAScanTellsOrphansFromWhatIsAliveOrRetained(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c", "last-page"} {
		w.everything(w.alive(name), "Delete")
	}
	w.everything(w.dead("lost"), "Delete")
	w.alive("lost") // a namesake
	w.everything(w.dead("kept"), "Retain")
	w.everything(w.dead("unsaid"), "")
	w.Add("MongoDBBackupPlan", "ns", "early", `"spec": {"database": "to-come"}`)
	readOnly := func(r *http.Request) bool { return assert.Equal(t, http.MethodGet, r.Method, r.URL) }
	w.Before = func(r *http.Request) int { readOnly(r); return 0 }
	w.bucket.Refuse(func(r *http.Request) bool { return !readOnly(r) })

	require.Equal(t, []string{
		"orphaned claim lost", "orphaned backup lost", "orphaned plan kept", "orphaned plan lost", "orphaned plan unsaid", "orphaned prefix lost",
		"retained claim kept", "retained claim unsaid", "retained backup kept", "retained backup unsaid", "retained prefix kept", "retained prefix unsaid",
	}, summary(w.scan()))
}

func TestAPrefixIsSummedAcrossPages(t *testing.T) {
	w := newWorld(t)
	o := w.dead("db")
	w.mark(o.Folder(), o, "Delete")
	for i := range 2500 {
		w.bucket.Put(fmt.Sprint(o.Folder(), i), []byte("12"), time.Hour+time.Duration(i)*time.Second)
	}
	item := w.scan().Items[0]
	require.Equal(t, 2501, item.Objects)
	require.EqualValues(t, 5000+len(w.bucket.Get(o.Folder()+"owner.json")), item.Bytes)
	require.WithinDuration(t, time.Now().Add(-time.Hour), item.Since, time.Minute)
}

func TestABackupResourceFollowsItsPrefix(t *testing.T) {
	w := newWorld(t)
	w.backup(w.dead("dangling"), "main")
	w.backup(w.dead("elsewhere"), "another-store")
	w.Add("MongoDBBackup", "ns", "failed", `"spec": {"database": "failed"}, "status": {"databaseUID": "x", "phase": "Failed"}`)
	require.Equal(t, []string{"orphaned backup dangling", "orphaned backup failed", "retained backup elsewhere"}, summary(w.scan()))
}

func TestVolumes(t *testing.T) {
	w := newWorld(t)
	volume := func(claim, policy, phase string, ago time.Duration) {
		w.Add("PersistentVolume", "", claim, `"spec": {"claimRef": {"namespace": "ns", "name": %q}, "persistentVolumeReclaimPolicy": %q},
			"status": {"phase": %q, "lastPhaseTransitionTime": %q}`, claim, policy, phase, time.Now().Add(-ago).Format(time.RFC3339))
	}
	volume("data-bound-0", "Delete", "Bound", day)
	volume("data-going-0", "Delete", "Released", 0)
	volume("data-stuck-0", "Delete", "Released", day)
	volume("data-failed-1", "Delete", "Failed", 0)
	volume("data-kept-2", "Retain", "Released", 0)
	volume("uploads", "Retain", "Released", day)
	report := w.scan()
	require.Equal(t, []string{"orphaned volume failed", "orphaned volume stuck", "retained volume kept"}, summary(report))
	require.NoError(t, w.reclaim(report))
	require.ErrorContains(t, w.reclaim(report, "volume/data-stuck-0"), "no marker")
	require.Len(t, w.Names("PersistentVolume"), 6)

	w.scope.Namespaces = []string{"other"}
	require.Empty(t, w.scan().Items)
}

func TestStoresThatShareABucket(t *testing.T) {
	w := newWorld(t)
	w.AddStore("operator", "same", storetest.Secret(w.endpoint))
	inner := storetest.Secret(w.endpoint)
	inner["prefix"] = []byte("team")
	w.AddStore("operator", "inner", inner)
	top, nested := w.dead("top"), w.dead("nested")
	w.prefix(top, "Delete")
	w.mark("team/"+nested.Folder(), nested, "Retain")
	require.Equal(t, []string{"orphaned prefix top", "retained prefix nested"}, summary(w.scan()))
}

func TestAFailedLookupIsNeverOwnerGone(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.everything(w.alive(name), "Delete")
	}
	w.prefix(w.dead("lost"), "Delete")
	for _, part := range []string{"/mongodbs?", "/mongodbs?continue", "kube-system", "/secrets", "/persistentvolumeclaims", "/persistentvolumes", "/mongodbbackups", "/mongodbbackupplans"} {
		for _, code := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusInternalServerError} {
			w.Before = func(r *http.Request) int {
				if strings.Contains(r.URL.String(), part) {
					return code
				}
				return 0
			}
			_, err := Scan(t.Context(), w.scope)
			require.ErrorContains(t, err, http.StatusText(code), part)
		}
	}
	w.Before = nil
	for _, part := range []string{"list-type", "owner.json"} {
		w.bucket.Refuse(func(r *http.Request) bool { return strings.Contains(r.URL.String(), part) })
		_, err := Scan(t.Context(), w.scope)
		require.ErrorContains(t, err, "AccessDenied", part)
	}
}

func TestFormats(t *testing.T) {
	w := newWorld(t)
	w.everything(w.dead("lost"), "Delete")
	w.prefix(w.dead("kept"), "Retain")
	w.bucket.Put("\"odd\"\n/file", []byte("x"), old)
	report := w.scan()

	var table, encoded, metrics bytes.Buffer
	require.NoError(t, report.WriteTable(&table))
	require.Regexp(t, `(?s)^Orphaned.*\nclaim/ns/data-lost-0@\w{8} +ns/lost +1.0 GiB +2d.*\nRetained.*\nprefix/main/ns/kept-\S+/ +ns/kept +1.1 KiB +2d.*\n4 orphaned, 1 retained, 0 foreign, 1 unmarked`, table.String())
	require.Contains(t, table.String(), `"prefix/main/\"odd\"\n/"`)

	for _, r := range []*Report{report, {}} {
		encoded.Reset()
		require.NoError(t, r.WriteJSON(&encoded))
		var decoded Report
		require.NoError(t, json.Unmarshal(encoded.Bytes(), &decoded))
		require.NotNil(t, decoded.Items)
		require.Equal(t, summary(r), summary(&decoded))
	}

	require.NoError(t, report.WritePrometheus(&metrics))
	require.Contains(t, metrics.String(), `assay_orphans{kind="prefix",state="retained"} 1`+"\n")
	require.Contains(t, metrics.String(), `assay_orphans{kind="volume",state="orphaned"} 0`+"\n")
	require.Contains(t, metrics.String(), `assay_orphans_bytes{kind="claim",state="orphaned"} 1073741824`+"\n")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(&metrics)
	require.NoError(t, err)
	require.Len(t, families, 5)
}
