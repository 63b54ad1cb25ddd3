package orphan

import (
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/orphan/orphantest"
	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/internal/shared/backupstore/storetest"
)

const (
	day = 24 * time.Hour
	old = 2 * day
)

// world is a cluster with one store. Its lists come two objects to a page.
type world struct {
	*orphantest.Cluster
	t        *testing.T
	bucket   *storetest.Bucket
	endpoint string
	id       string
	scope    Scope
}

func newWorld(t *testing.T) *world {
	w := &world{Cluster: &orphantest.Cluster{PageSize: 2}, t: t, bucket: &storetest.Bucket{}}
	api, s3 := httptest.NewServer(w.Cluster), httptest.NewServer(w.bucket)
	t.Cleanup(api.Close)
	t.Cleanup(s3.Close)
	conn, err := kube.Connect(&rest.Config{Host: api.URL})
	require.NoError(t, err)
	w.scope, w.endpoint = Scope{Client: conn, OperatorNamespace: "operator"}, s3.URL
	w.id = string(w.Add("Namespace", "", "kube-system", "").GetUID())
	w.AddStore("operator", "main", storetest.Secret(s3.URL))
	return w
}

func (w *world) dead(name string) Owner {
	return Owner{Cluster: w.id, Namespace: "ns", Name: name, UID: string(uuid.NewUUID())}
}

func (w *world) alive(name string) Owner {
	o := w.dead(name)
	w.revive(o)
	return o
}

func (w *world) revive(o Owner) {
	w.Add("MongoDB", o.Namespace, o.Name, "").SetUID(types.UID(o.UID))
}

func (w *world) mark(folder string, o Owner, policy string) {
	marker, err := json.Marshal(backupstore.Marker{Owner: o, Policy: policy})
	require.NoError(w.t, err)
	w.bucket.Put(folder+backupstore.MarkerFile, marker, old)
}

// prefix stores a marker and one backup.
func (w *world) prefix(o Owner, policy string) {
	w.mark(o.Folder(), o, policy)
	w.bucket.Put(o.Folder()+"b/archive.gz", make([]byte, 1000), old)
	w.bucket.Put(o.Folder()+"b/manifest.json", []byte("{}"), old)
}

func (w *world) backup(o Owner, store string) *orphantest.Object {
	return w.Add("MongoDBBackup", o.Namespace, o.Name, `"spec": {"database": %q},
		"status": {"databaseUID": %q, "location": {"store": %q, "bucket": "backups", "path": "%sb/"}}`, o.Name, o.UID, store, o.Folder())
}

// everything makes one of each thing that a database can leave.
func (w *world) everything(o Owner, policy string) {
	w.prefix(o, policy)
	w.backup(o, "main")
	w.AddClaim(o.Namespace, o.Name, o.UID, policy)
	w.Add("MongoDBBackupPlan", o.Namespace, o.Name, `"spec": {"database": %q}, "status": {"databaseUID": %q}`, o.Name, o.UID)
}

func (w *world) scan() *Report {
	w.t.Helper()
	report, err := Scan(w.t.Context(), w.scope)
	require.NoError(w.t, err)
	return report
}

func (w *world) reclaim(r *Report, ids ...string) error {
	chosen, err := r.Choose(ids, day)
	if err != nil {
		return err
	}
	return r.Reclaim(w.t.Context(), chosen, day)
}

// summary gives each item's state, kind and owner, or its id if it has no owner.
func summary(r *Report) (lines []string) {
	for _, item := range r.Items {
		what := string(item.Kind) + " " + item.Owner.Name
		if item.Owner.Name == "" {
			what, _, _ = strings.Cut(item.ID, "@")
		}
		lines = append(lines, string(item.State)+" "+what)
	}
	return lines
}

func idOf(r *Report, kind Kind, owner string) string {
	for _, item := range r.Items {
		if item.Kind == kind && item.Owner.Name == owner {
			return item.ID
		}
	}
	return "none"
}
