package database

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/plan"
	"github.com/assay/assay/operator/internal/replset"
)

func TestEveryAdoptedClaimIsLookedIntoBeforeASetIsStarted(t *testing.T) {
	p := &pass{
		db:  &v1alpha1.MongoDB{Spec: v1alpha1.MongoDBSpec{Members: 1, Storage: v1alpha1.StorageSpec{AdoptFrom: "old", DeletionPolicy: v1alpha1.Delete}}},
		set: &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: new(int32(1))}},
	}
	p.members[2].claim = &corev1.PersistentVolumeClaim{}
	require.Equal(t, plan.Step{Action: plan.RequestPods, N: 3}, plan.Next(p.state(replset.View{})))
}

func TestTheClaimsOfAFencedDatabaseCannotBeAdopted(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data", Labels: map[string]string{v1alpha1.OwnerUIDLabel: "old"}}}
	p := &pass{reconciler: &reconciler{client: fake.NewClientBuilder().WithObjects(claim).Build()}, db: &v1alpha1.MongoDB{}}
	p.members[0].claim = claim
	heir := &v1alpha1.MongoDB{ObjectMeta: metav1.ObjectMeta{UID: "new"}, Spec: v1alpha1.MongoDBSpec{Storage: v1alpha1.StorageSpec{AdoptFrom: "old"}}}

	p.db.Status.Fence = &v1alpha1.Fence{}
	require.NoError(t, p.markUninspected(t.Context()))
	require.False(t, adoptable(heir, claim))
	require.ErrorContains(t, mountable(heir, claim), "never inspected")

	p.db.Status.Fence = nil
	require.NoError(t, p.markUninspected(t.Context()))
	require.True(t, adoptable(heir, claim))
}
