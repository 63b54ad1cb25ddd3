//go:build e2e

package operator_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
)

// backupStage is a stage with an S3 server.
type backupStage struct {
	stage
	store  scenarios.Store
	bucket *scenarios.Bucket
}

// newBackupStage asks for databases of one member, and does not tell the operator of the store.
func newBackupStage(t *testing.T, databases ...string) backupStage {
	s := backupStage{stage: newStage(t)}
	var err error
	s.store, err = s.StartS3(t.Context())
	require.NoError(t, err)
	for _, name := range databases {
		s.create(s.args(name))
	}
	s.bucket, err = s.OpenBucket(t.Context(), s.store)
	require.NoError(t, err)
	return s
}

func (s backupStage) in(t *testing.T) backupStage {
	s.t = t
	return s
}

func (s backupStage) args(name string) scenarios.Args {
	return scenarios.Args{Name: name, Members: 1, DeleteVolumes: true, Store: s.store}
}

func (s backupStage) setStore(store scenarios.Store) {
	require.NoError(s.t, s.Do(s.t.Context(), scenarios.OpStore, scenarios.Args{Store: store}))
}

func (s backupStage) client(db *scenarios.Database, account options.Credential) *mongo.Client {
	c, err := mongo.Connect(db.Options(account))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = c.Disconnect(context.Background()) })
	return c
}

func (s backupStage) keys(prefix string) (keys []string) {
	objects, err := s.bucket.List(s.t.Context(), prefix)
	require.NoError(s.t, err)
	for _, object := range objects {
		keys = append(keys, object.Key)
	}
	return keys
}

func (s backupStage) merge(obj client.Object, patch string) error {
	return s.Client().Patch(s.t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// until returns a namespace's objects of one kind, by name, once done accepts them.
func until[T client.Object](s stage, namespace string, list client.ObjectList, done func(map[string]T) bool) (last map[string]T) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	err := kube.Until(ctx, s.Client(), list, func(present map[string]T) bool {
		last = present
		return done(present)
	}, client.InNamespace(namespace))
	require.NoError(s.t, err, "last saw %+v", last)
	return last
}

func reasonOf(conditions []metav1.Condition) string {
	if c := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); c != nil {
		return c.Reason
	}
	return ""
}

func (s backupStage) startBackup(name, database string) {
	require.NoError(s.t, s.Client().Create(s.t.Context(), &v1alpha1.MongoDBBackup{ObjectMeta: s.meta(name), Spec: v1alpha1.MongoDBBackupSpec{Database: database}}))
}

func (s backupStage) awaitBackup(name, reason string) *v1alpha1.MongoDBBackup {
	s.t.Helper()
	b := until(s.stage, s.Namespace(), &v1alpha1.MongoDBBackupList{}, func(all map[string]*v1alpha1.MongoDBBackup) bool {
		return all[name] != nil && (reasonOf(all[name].Status.Conditions) == reason || all[name].Status.Phase.Final())
	})[name]
	require.Equal(s.t, reason, reasonOf(b.Status.Conditions), "%+v", b.Status)
	return b
}

func (s backupStage) startRestore(name, database string, from v1alpha1.RestoreSource) {
	require.NoError(s.t, s.Client().Create(s.t.Context(), &v1alpha1.MongoDBRestore{ObjectMeta: s.meta(name), Spec: v1alpha1.MongoDBRestoreSpec{Database: database, From: from}}))
}

func (s backupStage) awaitRestore(name, reason string) *v1alpha1.MongoDBRestore {
	s.t.Helper()
	r := until(s.stage, s.Namespace(), &v1alpha1.MongoDBRestoreList{}, func(all map[string]*v1alpha1.MongoDBRestore) bool {
		return all[name] != nil && (reasonOf(all[name].Status.Conditions) == reason || all[name].Status.Phase.Final())
	})[name]
	require.Equal(s.t, reason, reasonOf(r.Status.Conditions), "%+v", r.Status)
	return r
}
