package database

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/operator/api/v1alpha1"
)

// withBoundClaim has a database of 1Gi that has been asked to grow to 2Gi.
func withBoundClaim(t *testing.T) *world {
	db, size := newDB("a"), corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	claim := claimOf(db, 0)
	claim.Spec.Resources.Requests, claim.Status = size, corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: size}
	w := newWorld(t, db, claim)
	w.reconcile()
	w.edit(func(s *v1alpha1.MongoDBSpec) { s.Storage.Size = "2Gi" })
	w.writes = nil
	return w
}

func TestClaimsGrowWithoutARestartOrAHealthyMember(t *testing.T) {
	w, claim := withBoundClaim(t), &corev1.PersistentVolumeClaim{}
	w.reconcile()
	require.True(t, w.has("data-db-0", claim))
	require.Equal(t, "2Gi", claim.Spec.Resources.Requests.Storage().String())
	require.Equal(t, "2Gi", w.db().Status.StorageSize)
	require.NotContains(t, w.writes, "update *v1.StatefulSet db")

	p := w.newReconciler().newPass(w.db())
	p.members[0].claim = claim
	require.ErrorContains(t, p.awaitCapacity(t.Context()), "data-db-0 to grow to 2Gi")
	claim.Status.Capacity = claim.Spec.Resources.Requests
	require.NoError(t, p.awaitCapacity(t.Context()))
}

func TestAClaimThatCannotGrowStallsNothingElse(t *testing.T) {
	w, set := withBoundClaim(t), &appsv1.StatefulSet{}
	w.WithWatch = interceptor.NewClient(w.WithWatch, interceptor.Funcs{
		Patch: func(_ context.Context, _ client.WithWatch, obj client.Object, _ client.Patch, _ ...client.PatchOption) error {
			w.writes = w.writes[:len(w.writes)-1]
			return apierrors.NewForbidden(corev1.Resource("persistentvolumeclaims"), obj.GetName(), errors.New("the class must support resize"))
		},
	})
	w.edit(func(s *v1alpha1.MongoDBSpec) { s.Members = 5 })
	w.reconcile()
	require.Equal(t, "VolumeCannotGrow", meta.FindStatusCondition(w.db().Status.Conditions, v1alpha1.ConditionStalled).Reason)
	require.Equal(t, "1Gi", w.db().Status.StorageSize)
	require.True(t, w.has("db", set))
	require.EqualValues(t, 5, *set.Spec.Replicas)

	w.edit(func(s *v1alpha1.MongoDBSpec) { s.Storage.Size = "1Gi" })
	w.reconcile()
	require.Nil(t, meta.FindStatusCondition(w.db().Status.Conditions, v1alpha1.ConditionStalled))
}
