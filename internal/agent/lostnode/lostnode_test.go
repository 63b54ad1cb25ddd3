package lostnode

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

var lost = pod{name: "db-1", uid: "one"}

func TestOnlyTheLostPodStaysNotReady(t *testing.T) {
	becomeReady := func(name string, uid types.UID, was corev1.ConditionStatus) string {
		with := func(ready corev1.ConditionStatus) runtime.RawExtension {
			raw, err := json.Marshal(corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
				{Type: corev1.ContainersReady, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: ready},
			}}})
			require.NoError(t, err)
			return runtime.RawExtension{Raw: raw}
		}
		response, err := lost.admit(&admissionv1.AdmissionRequest{Name: name, Operation: admissionv1.Update, OldObject: with(was), Object: with(corev1.ConditionTrue)})
		require.NoError(t, err)
		require.True(t, response.Allowed)
		return string(response.Patch)
	}
	assert.Contains(t, becomeReady("db-1", "one", corev1.ConditionFalse), `"path":"/status/conditions/1","value":{"type":"Ready","status":"False"`)
	assert.Empty(t, becomeReady("db-1", "one", corev1.ConditionTrue), "it has not been marked yet")
	assert.Empty(t, becomeReady("db-1", "two", corev1.ConditionFalse), "a new pod has its name")
	assert.Empty(t, becomeReady("db-2", "two", corev1.ConditionFalse))
}

func TestNothingIsPassedOnToTheLostPod(t *testing.T) {
	for name, allowed := range map[string]bool{"db-1": false, "https:db-1:8000": false, "db-1:8000": false, "db-10": true} {
		response, err := lost.admit(&admissionv1.AdmissionRequest{Name: name, Operation: admissionv1.Connect})
		require.NoError(t, err)
		assert.Equal(t, allowed, response.Allowed, name)
	}
}
