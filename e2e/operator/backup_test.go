//go:build e2e

package operator_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
)

const (
	reconciled = "Reconciled"
	documents  = 100
)

// One S3 server and two databases serve every case.
func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	s := newBackupStage(t, "source", "target")
	first := s.backUpOnceTheKeyIsRight()
	s.checkWhatIsStored(first)
	t.Run("plan", func(t *testing.T) {
		t.Parallel()
		s.in(t).planPrunes(first)
	})
	t.Run("restore", func(t *testing.T) {
		t.Parallel()
		s.in(t).restoreSurvivesMishaps(first)
	})
}

func (s backupStage) backUpOnceTheKeyIsRight() *v1alpha1.MongoDBBackup {
	s.await("source", notReadyFor("StoreNotFound"))
	wrong := s.store
	wrong.SecretAccessKey = rand.Text()
	s.setStore(wrong)
	s.await("source", notReadyFor("StoreRefused"))
	s.setStore(s.store)
	source := s.database(s.args("source"))
	s.await("target", ready)
	orders := make([]bson.D, documents)
	for i := range orders {
		orders[i] = bson.D{{Key: "_id", Value: i}}
	}
	data := s.client(source, source.Application).Database(source.Name)
	_, err := data.Collection("orders").InsertMany(s.t.Context(), orders)
	require.NoError(s.t, err)
	require.NoError(s.t, data.CreateCollection(s.t.Context(), "strict", options.CreateCollection().SetValidator(bson.D{{Key: "valid", Value: true}})))

	s.setStore(wrong)
	s.startBackup("first", "source")
	assert.Zero(s.t, s.awaitBackup("first", "StoreRefused").Status.Attempt)

	// Writes that bypass a validator during the dump are ones that mongorestore alone could not replay.
	ctx, stop := context.WithCancel(s.t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-pace {
			_, err := data.Collection("strict").InsertOne(ctx, bson.D{}, options.InsertOne().SetBypassDocumentValidation(true))
			assert.True(s.t, err == nil || ctx.Err() != nil, "%v", err)
		}
	})
	s.setStore(s.store)
	return s.awaitBackup("first", reconciled)
}

func (s backupStage) checkWhatIsStored(b *v1alpha1.MongoDBBackup) {
	t, db := s.t, s.await("source", ready)
	prefix, folder := fmt.Sprintf("%s/source-%s/", s.Namespace(), db.UID), b.Status.Location.Path
	assert.ElementsMatch(t, []string{prefix + "owner.json", folder + "archive.gz", folder + "manifest.json"}, s.keys(prefix))

	var system corev1.Namespace
	require.NoError(t, s.Client().Get(t.Context(), client.ObjectKey{Name: "kube-system"}, &system))
	marker, err := s.bucket.Read(t.Context(), prefix+"owner.json")
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(`{"cluster":%q,"namespace":%q,"name":"source","uid":%q,"policy":"Retain"}`, system.UID, s.Namespace(), db.UID), string(marker))

	archive, err := s.bucket.Read(t.Context(), folder+"archive.gz")
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(archive)), b.Status.SHA256)
	assert.EqualValues(t, len(archive), b.Status.Bytes)
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	require.NoError(t, err)
	dump, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	assert.True(t, bytes.Contains(dump, []byte("orders")))
	assert.False(t, bytes.Contains(dump, []byte("SCRAM-SHA")), "the archive holds an account")
}

func (s backupStage) planPrunes(manual *v1alpha1.MongoDBBackup) {
	t := s.t
	plan := &v1alpha1.MongoDBBackupPlan{ObjectMeta: s.meta("often"), Spec: v1alpha1.MongoDBBackupPlanSpec{Database: "source", Schedule: "@every 1s", Keep: 2}}
	require.NoError(t, s.Client().Create(t.Context(), plan))
	// await returns the plan's completed backups, and notes the folder of each that it sees.
	folders := map[string]string{}
	await := func(done func(completed []string, all int) bool) (completed []string) {
		until(s.stage, s.Namespace(), &v1alpha1.MongoDBBackupList{}, func(present map[string]*v1alpha1.MongoDBBackup) bool {
			completed = nil
			for name, b := range present {
				if name != manual.Name && b.Status.Phase == v1alpha1.Completed {
					completed, folders[name] = append(completed, name), b.Status.Location.Path
				}
			}
			return done(completed, len(present)-1)
		})
		return completed
	}
	await(func([]string, int) bool { return len(folders) > 2 })
	require.NoError(t, s.merge(plan, `{"spec":{"schedule":"0 0 29 2 *"}}`))
	kept := await(func(completed []string, all int) bool { return len(completed) == 2 && all == 2 })

	require.NoError(t, s.merge(plan, `{"spec":{"maxAge":"1s"}}`))
	last := await(func(_ []string, all int) bool { return all < 2 })
	require.Equal(t, []string{max(kept[0], kept[1])}, last)
	for name, folder := range folders {
		assert.Equal(t, name == last[0], len(s.keys(folder)) > 0, name)
	}
	assert.Len(t, s.keys(manual.Status.Location.Path), 2, "a backup that is not the plan's")

	// A purge also ends the upload of a job that was killed.
	core, folder := minio.Core{Client: s.bucket.S3}, folders[last[0]]
	_, err := core.NewMultipartUpload(t.Context(), s.store.Bucket, folder+"archive.gz", minio.PutObjectOptions{})
	require.NoError(t, err)
	unfinished := func() []minio.ObjectMultipartInfo {
		page, err := core.ListMultipartUploads(t.Context(), s.store.Bucket, folder, "", "", "", 10)
		require.NoError(t, err)
		return page.Uploads
	}
	require.Len(t, unfinished(), 1)
	b := &v1alpha1.MongoDBBackup{ObjectMeta: s.meta(last[0])}
	require.NoError(t, s.merge(b, `{"metadata":{"annotations":{"`+v1alpha1.PurgeAnnotation+`":"true"}}}`))
	require.NoError(t, s.Client().Delete(t.Context(), b))
	await(func(_ []string, all int) bool { return all == 0 })
	assert.Empty(t, s.keys(folder))
	assert.Empty(t, unfinished())
	until(s.stage, s.Companion(), &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool {
		return pods[fmt.Sprintf("backup-%s-1", b.UID)] == nil
	})
}

func (s backupStage) restoreSurvivesMishaps(b *v1alpha1.MongoDBBackup) {
	t, ctx, folder := s.t, s.t.Context(), b.Status.Location.Path
	target := s.database(s.args("target"))
	admin := s.client(target, target.Admin).Database(target.Name)
	application := func() error {
		_, err := s.client(target, target.Application).Database(target.Name).ListCollectionNames(ctx, bson.D{})
		return err
	}

	manifest, err := s.bucket.Read(ctx, folder+"manifest.json")
	require.NoError(t, err)
	require.NoError(t, s.bucket.Write(ctx, "copy/manifest.json", manifest))
	s.startRestore("missing", "target", v1alpha1.RestoreSource{Path: "copy/"})
	s.awaitRestore("missing", "ArchiveMissing")
	require.NoError(t, application(), "a restore that cannot begin shuts nobody out")

	// The job of the next restore is held in the middle of its work, by a lock on the member.
	run := func(command ...bson.E) {
		require.NoError(t, admin.Client().Database("admin").RunCommand(ctx, bson.D(command)).Err())
	}
	s.startRestore("whole", "target", v1alpha1.RestoreSource{Path: folder})
	r := s.awaitRestore("whole", "Running")
	run(bson.E{Key: "fsync", Value: 1}, bson.E{Key: "lock", Value: true})
	require.ErrorContains(t, s.merge(r.DeepCopy(), `{"spec":{"inspected":true}}`), "only once the phase is AwaitingInspection")
	pod := fmt.Sprintf("restore-%s-1", r.UID)
	job := until(s.stage, s.Companion(), &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool {
		return pods[pod] != nil && pods[pod].Status.Phase != corev1.PodPending
	})[pod]
	require.Equal(t, corev1.PodRunning, job.Status.Phase)

	faults := s.Faults(ctx)
	killed, err := faults.KillOperator(ctx, func(context.Context) error { return nil })
	require.NoError(t, err)
	require.NoError(t, scenarios.Under(ctx, func() error { return s.Client().Delete(ctx, job) }, killed))
	require.NoError(t, faults.Close())
	until(s.stage, s.Companion(), &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool { return pods[pod] == nil })
	run(bson.E{Key: "fsyncUnlock", Value: 1})
	_, err = admin.Collection("orders").InsertOne(ctx, bson.D{{Key: "_id", Value: "what a broken attempt left"}})
	require.NoError(t, err)
	require.ErrorContains(t, application(), "Authentication failed")

	r = s.awaitRestore("whole", "AwaitingInspection")
	assert.Greater(t, r.Status.Attempt, int32(1))
	require.ErrorContains(t, application(), "Authentication failed")
	count, err := admin.Collection("orders").CountDocuments(ctx, bson.D{})
	require.NoError(t, err)
	assert.EqualValues(t, documents, count)
	_, err = admin.Collection("strict").InsertOne(ctx, bson.D{})
	require.ErrorContains(t, err, "Document failed validation")

	require.NoError(t, s.merge(r, `{"spec":{"inspected":true}}`))
	s.awaitRestore("whole", reconciled)
	require.NoError(t, scenarios.Await(ctx, "the application account", patience, func(context.Context) error { return application() }))
	assert.ElementsMatch(t, []string{"app", "monitor", "operator"}, accountsOf(t, admin.Client()))
}

func accountsOf(t *testing.T, c *mongo.Client) (names []string) {
	require.NoError(t, c.Database("admin").Collection("system.users").Distinct(t.Context(), "user", bson.D{}).Decode(&names))
	return names
}
