//go:build e2e

package operator_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/scenarios"
)

func TestABindingsRolePasswordAndStrippedFinalizer(t *testing.T) {
	t.Parallel()
	s, ctx, args := newStage(t), t.Context(), scenarios.Args{Name: "db", Members: 1, DeleteVolumes: true}
	b := &v1alpha1.MongoDBBinding{ObjectMeta: s.meta("reports"), Spec: v1alpha1.MongoDBBindingSpec{Database: "db", Role: "read"}}
	require.ErrorContains(t, s.Client().Create(ctx, b), "an empty selector")
	b.Spec.Selector = metav1.LabelSelector{MatchLabels: map[string]string{"app": "reports"}}
	require.NoError(t, s.Client().Create(ctx, b))
	require.ErrorContains(t, s.Client().Patch(ctx, b, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"role":"readWrite"}}`))), "cannot be changed")
	s.create(args)
	db := s.database(args)

	secret := &corev1.Secret{ObjectMeta: s.meta("reports-binding")}
	// awaitWrite ends when a write with the Secret's account gets this error.
	awaitWrite := func(want string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			conn, err := mongo.Connect(db.Options(options.Credential{Username: string(secret.Data["username"]), Password: string(secret.Data["password"])}))
			require.NoError(c, err)
			defer func() { _ = conn.Disconnect(context.WithoutCancel(ctx)) }()
			_, err = conn.Database(db.Name).Collection("orders").InsertOne(ctx, bson.D{})
			require.ErrorContains(c, err, want)
		}, patience, tick)
	}
	require.Eventually(t, func() bool { return s.Client().Get(ctx, client.ObjectKeyFromObject(secret), secret) == nil }, patience, tick)
	awaitWrite("not authorized on app")

	require.NoError(t, s.Client().Patch(ctx, secret, client.RawPatch(types.MergePatchType, []byte(`{"stringData":{"password":"chosen-by-its-user"}}`))))
	awaitWrite("not authorized on app")

	require.NoError(t, s.StopOperator(ctx))
	require.NoError(t, s.Client().Patch(ctx, b, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	require.NoError(t, s.Client().Delete(ctx, b))
	require.NoError(t, s.StartOperator(ctx))
	awaitWrite("AuthenticationFailed")
}
