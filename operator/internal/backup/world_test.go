package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/replset"
	"github.com/assay/assay/operator/internal/storage"
)

var errCrashed = errors.New("crashed")

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID("uid-" + name), Generation: 1}
}

// world is an API server, a bucket and a database named db, in which no pod runs by itself.
type world struct {
	client.WithWatch
	t      *testing.T
	shared *shared
	now    time.Time

	objects   sync.Map
	accounts  map[string]bool
	databases []string
	// crashAt is the number of the one write that fails, and writes is how many there have been.
	crashAt, writes int
	// onPod is called as the operator makes one.
	onPod func()
}

func newWorld(t *testing.T) *world {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	w := &world{t: t, accounts: map[string]bool{}, now: time.Date(2030, time.March, 1, 0, 0, 0, 0, time.UTC), onPod: func() {}}
	s3 := httptest.NewServer(w)
	t.Cleanup(s3.Close)

	db := &v1alpha1.MongoDB{ObjectMeta: named("db")}
	db.Spec.Database, db.Spec.Backup = "app", &v1alpha1.BackupSpec{Store: "store", DeletionPolicy: v1alpha1.Retain}
	db.Status = v1alpha1.MongoDBStatus{
		Members: 1, AccountsVersion: "1", Conditions: []metav1.Condition{{Type: v1alpha1.ConditionAvailable, Status: metav1.ConditionTrue}},
		Backup: &v1alpha1.BackupPrefix{Location: at("ns/db/"), DeletionPolicy: v1alpha1.Retain},
	}
	store := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: "store", Labels: map[string]string{v1alpha1.StoreLabel: "true"}},
		Data: map[string][]byte{
			"endpoint": []byte(s3.URL), "bucket": []byte("bucket"), "accessKeyID": []byte("a"), "secretAccessKey": []byte("b"), "toolsImage": []byte("tools"),
		},
	}
	w.WithWatch = fake.NewClientBuilder().WithScheme(scheme).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithStatusSubresource(db, &v1alpha1.MongoDBBackup{}, &v1alpha1.MongoDBRestore{}, &v1alpha1.MongoDBBackupPlan{}).
		WithObjects(db, store, &corev1.Secret{ObjectMeta: objects.Meta(db, "db-ca")}, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kube-system"}}).Build()
	w.shared = &shared{
		Installation: control.Installation{OwnNamespace: "own"}, guard: guard.Guard{Client: w.crashing(), Live: w},
		stores: storage.Directory{Live: w, Namespace: "own"}, events: &events.FakeRecorder{}, now: func() time.Time { return w.now },
		connect: func(context.Context, *v1alpha1.MongoDB) (server, error) { return w, nil },
	}
	return w
}

func at(path string) v1alpha1.Location {
	return v1alpha1.Location{Store: "store", Bucket: "bucket", Path: path}
}

func (w *world) write(do func() error) error {
	if w.writes++; w.crashAt > 0 && w.writes >= w.crashAt {
		return errCrashed
	}
	return do()
}

func (w *world) crashing() client.Client {
	return interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			if _, ok := obj.(*corev1.Pod); ok {
				w.onPod()
			}
			obj.SetUID(types.UID("uid-" + obj.GetName()))
			obj.SetCreationTimestamp(metav1.NewTime(w.now))
			return w.write(func() error { return c.Create(ctx, obj, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return w.write(func() error { return c.Patch(ctx, obj, patch, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return w.write(func() error { return c.Delete(ctx, obj, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return w.write(func() error { return c.Status().Update(ctx, obj, opts...) })
		},
	})
}

func (w *world) Grant(_ context.Context, a replset.Account) error {
	return w.write(func() error { w.accounts[a.Username] = true; return nil })
}

func (w *world) Revoke(_ context.Context, username string) error {
	return w.write(func() error { delete(w.accounts, username); return nil })
}

func (w *world) Databases(context.Context) ([]string, error) { return w.databases, nil }
func (w *world) Close()                                      {}

// ServeHTTP is as much of S3 as the controllers use.
func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.URL.Path, "/bucket/")
	switch content, found := w.objects.Load(key); {
	case key == "":
		var listed string
		for _, key := range w.keys(r.URL.Query().Get("prefix")) {
			listed += "<Contents><Key>" + key + "</Key></Contents>"
		}
		_, _ = fmt.Fprint(rw, "<Result>"+listed+"</Result>")
	case r.Method == http.MethodPut:
	case r.Method == http.MethodDelete:
		w.objects.Delete(key)
		rw.WriteHeader(http.StatusNoContent)
	case found:
		http.ServeContent(rw, r, key, time.Unix(1, 0), bytes.NewReader(content.([]byte)))
	default:
		rw.WriteHeader(http.StatusNotFound)
	}
}

func (w *world) keys(prefix string) (keys []string) {
	for key := range w.objects.Range {
		if strings.HasPrefix(key.(string), prefix) {
			keys = append(keys, key.(string))
		}
	}
	return keys
}

func (w *world) store(folder string, source backupstore.Owner, database string) {
	manifest, err := json.Marshal(storage.Manifest{Format: 1, Source: source, Database: database, Digest: storage.Digest{SHA256: strings.Repeat("a", 64), Bytes: 4}})
	require.NoError(w.t, err)
	w.objects.Store(folder+"manifest.json", manifest)
	w.objects.Store(folder+"archive.gz", []byte("data"))
}

func (w *world) add(obj client.Object) { require.NoError(w.t, w.Create(w.t.Context(), obj)) }

// fresh reads obj again, and reports whether it exists.
func (w *world) fresh(obj client.Object) bool {
	err := w.Get(w.t.Context(), client.ObjectKeyFromObject(obj), obj)
	require.NoError(w.t, client.IgnoreNotFound(err))
	return err == nil
}

func (w *world) db() *v1alpha1.MongoDB {
	db := &v1alpha1.MongoDB{ObjectMeta: named("db")}
	w.fresh(db)
	return db
}

// pass reconciles obj with a new controller, as after a restart, and then plays the database's part in a fence.
func (w *world) pass(obj client.Object) reconcile.Result {
	var r reconcile.Reconciler = &planner{shared: w.shared}
	switch obj.(type) {
	case *v1alpha1.MongoDBBackup:
		r = &backups{shared: w.shared}
	case *v1alpha1.MongoDBRestore:
		r = &restores{shared: w.shared}
	}
	result, err := r.Reconcile(w.t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
	if errors.Is(err, errCrashed) {
		w.crashAt, err = 0, nil
	}
	require.NoError(w.t, err)
	if db := w.db(); db.Fenced() && !db.Status.Fence.Closed {
		db.Status.Fence.Closed = true
		require.NoError(w.t, w.Status().Update(w.t.Context(), db))
	}
	w.fresh(obj)
	return result
}

func (w *world) settle(obj client.Object) {
	for range 4 {
		w.pass(obj)
	}
}

func (w *world) pods() []corev1.Pod {
	var pods corev1.PodList
	require.NoError(w.t, w.List(w.t.Context(), &pods))
	return pods.Items
}

// endJob ends the one active pod, with a failure if there is a reason.
func (w *world) endJob(reason string) {
	ended := 0
	for _, pod := range w.pods() {
		if !active(&pod) {
			continue
		}
		ended++
		if pod.Status.Phase = corev1.PodSucceeded; reason != "" {
			message, err := json.Marshal(job.Failure{Reason: reason, Message: "it broke"})
			require.NoError(w.t, err)
			pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{
				State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: string(message)}},
			}}}
		}
		require.NoError(w.t, w.Status().Update(w.t.Context(), &pod))
	}
	require.Equal(w.t, 1, ended)
}

func (w *world) requireNoAccess() {
	var secrets corev1.SecretList
	require.NoError(w.t, w.List(w.t.Context(), &secrets, client.HasLabels{forNameLabel}))
	require.Empty(w.t, secrets.Items)
	require.Empty(w.t, w.accounts)
}

// atEachWrite runs a story once for each of its writes, with the operator killed right before that one.
func atEachWrite(t *testing.T, story func(*world)) {
	for n := 1; ; n++ {
		w := newWorld(t)
		w.crashAt = n
		story(w)
		if w.crashAt > 0 {
			require.Greater(t, n, 5)
			return
		}
	}
}

func reasonOf(conditions []metav1.Condition) string {
	return meta.FindStatusCondition(conditions, v1alpha1.ConditionReady).Reason
}
