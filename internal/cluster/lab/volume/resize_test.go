package volume

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func TestOnlyTheLabsOwnVolumesGrow(t *testing.T) {
	storage := func(size string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}
	}
	for node, want := range map[string]string{"node-1": "2Gi", "": "1Gi"} {
		claim := &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "claim"},
			Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: "volume", Resources: corev1.VolumeResourceRequirements{Requests: storage("2Gi")}},
			Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: storage("1Gi")},
		}
		client := fake.NewClientset(claim, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: "volume", Annotations: map[string]string{nodeAnnotation: node}},
			Spec:       corev1.PersistentVolumeSpec{Capacity: storage("1Gi")},
		})
		require.NoError(t, resize(t.Context(), client, claim))
		claim, err := client.CoreV1().PersistentVolumeClaims("ns").Get(t.Context(), "claim", metav1.GetOptions{})
		require.NoError(t, err)
		volume, err := client.CoreV1().PersistentVolumes().Get(t.Context(), "volume", metav1.GetOptions{})
		require.NoError(t, err)
		require.Equal(t, []string{want, want}, []string{claim.Status.Capacity.Storage().String(), volume.Spec.Capacity.Storage().String()})
	}
}
