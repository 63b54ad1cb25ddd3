//go:build e2e

package operator_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
)

func TestANamesakeTakesOnlyTheClaimsThatItIsToldToAdopt(t *testing.T) {
	t.Parallel()
	s, ctx := newStage(t), t.Context()
	retain, remove := scenarios.Args{Name: "db", Members: 1}, scenarios.Args{Name: "db", Members: 1, DeleteVolumes: true}
	const adopt, hold = `{"storage":{"adoptFrom":%q}}`, "assay.internal/test"

	s.create(retain)
	first := s.await("db", ready).UID
	_, err := s.keepsakes(retain).InsertOne(ctx, bson.D{})
	require.NoError(t, err)
	require.NoError(t, s.Do(ctx, scenarios.OpDelete, retain))
	retained := s.firstClaim()
	require.EqualValues(t, first, retained.Labels[v1alpha1.OwnerUIDLabel])

	t.Log("a namesake neither mounts the retained claim nor takes it along when it goes")
	s.create(remove)
	stalled := s.awaitRefusal("ClaimRetained")
	assert.Contains(t, meta.FindStatusCondition(stalled.Status.Conditions, v1alpha1.ConditionStalled).Message, first)
	s.patch(adopt, uuid.NewUUID())
	s.awaitRefusal("ClaimRetained")
	require.NoError(t, s.Do(ctx, scenarios.OpDelete, remove))
	require.Equal(t, retained, s.firstClaim())

	t.Log("one that names the old UID gets the data")
	s.create(remove)
	s.patch(adopt, first)
	heir := s.await("db", ready).UID
	assert.EqualValues(t, 1, s.countKeepsakes(remove))
	adopted := s.firstClaim()
	assert.Equal(t, retained.UID, adopted.UID)
	for _, list := range []client.ObjectList{
		&corev1.PersistentVolumeClaimList{}, &corev1.SecretList{}, &corev1.ServiceList{}, &appsv1.StatefulSetList{}, &policyv1.PodDisruptionBudgetList{},
	} {
		require.NoError(t, s.Client().List(ctx, list, client.InNamespace(s.Namespace())))
		require.NotZero(t, meta.LenList(list))
		require.NoError(t, meta.EachListItem(list, func(item runtime.Object) error {
			o := item.(client.Object)
			assert.EqualValues(t, heir, o.GetLabels()[v1alpha1.OwnerUIDLabel], "%T %s", o, o.GetName())
			return nil
		}))
	}

	t.Log("a claim that is being deleted is waited out, even by one that asks for it")
	editClaim := func(ctx context.Context, edit func(client.Object, string) bool) error {
		patch := client.StrategicMergeFrom(adopted.DeepCopy())
		edit(adopted, hold)
		return client.IgnoreNotFound(s.Client().Patch(ctx, adopted, patch))
	}
	require.NoError(t, editClaim(ctx, controllerutil.AddFinalizer))
	t.Cleanup(func() { assert.NoError(t, editClaim(context.WithoutCancel(ctx), controllerutil.RemoveFinalizer)) })
	require.NoError(t, s.Do(ctx, scenarios.OpDelete, remove))
	require.NotNil(t, s.firstClaim().DeletionTimestamp)
	s.create(remove)
	s.patch(adopt, heir)
	s.awaitRefusal("ClaimTerminating")
	assert.EqualValues(t, heir, s.firstClaim().Labels[v1alpha1.OwnerUIDLabel])
	require.NoError(t, editClaim(ctx, controllerutil.RemoveFinalizer))
	assert.Zero(t, s.countKeepsakes(remove))
	assert.NotEqual(t, retained.UID, s.firstClaim().UID)
}

func (s stage) firstClaim() *corev1.PersistentVolumeClaim {
	s.t.Helper()
	claim := new(corev1.PersistentVolumeClaim)
	require.NoError(s.t, s.Client().Get(s.t.Context(), types.NamespacedName{Namespace: s.Namespace(), Name: "data-db-0"}, claim))
	return claim
}

// awaitRefusal requires that db gives the reason, and has made nothing that could mount a claim.
func (s stage) awaitRefusal(reason string) *v1alpha1.MongoDB {
	s.t.Helper()
	db := s.await("db", notReadyFor(reason))
	var sets appsv1.StatefulSetList
	require.NoError(s.t, s.Client().List(s.t.Context(), &sets, client.InNamespace(s.Namespace())))
	require.Empty(s.t, sets.Items)
	require.Empty(s.t, s.pods(s.Namespace(), client.MatchingLabels{v1alpha1.OwnerUIDLabel: string(db.UID)}))
	return db
}

func (s stage) keepsakes(args scenarios.Args) *mongo.Collection {
	s.t.Helper()
	db := s.database(args)
	c, err := mongo.Connect(db.Options(db.Application))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = c.Disconnect(s.t.Context()) })
	return c.Database(db.Name).Collection("keepsakes")
}

func (s stage) countKeepsakes(args scenarios.Args) int64 {
	s.t.Helper()
	n, err := s.keepsakes(args).CountDocuments(s.t.Context(), bson.D{})
	require.NoError(s.t, err)
	return n
}
