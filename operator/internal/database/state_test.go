package database

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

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
