package standin

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/assay/assay/internal/agent/admission"
)

func member(t *testing.T) *corev1.Pod {
	pod := &corev1.Pod{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: tls, secret: {secretName: missing}}]
  initContainers: [{name: prepare, image: db}, {name: sidecar, image: db, restartPolicy: Always}]
  containers:
    - {name: db, image: db, volumeMounts: [{name: tls, mountPath: /tls}, {name: data, mountPath: /data}]}
`), pod))
	return pod
}

// admit returns the pod as the apiserver would store it. old is nil for a new one.
func admit(t *testing.T, pod, old *corev1.Pod) *corev1.Pod {
	request := &admissionv1.AdmissionRequest{UID: "1", Operation: admissionv1.Create, Object: runtime.RawExtension{Object: pod}}
	if old != nil {
		request.Operation, request.OldObject.Object = admissionv1.Update, old
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: request})
	require.NoError(t, err)
	answer := httptest.NewRecorder()
	admitter("agent", map[string]string{"real": "server"}).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &review))
	require.Equal(t, request.UID, review.Response.UID)
	var patch []admission.Replacement[*corev1.PodSpec]
	require.NoError(t, json.Unmarshal(review.Response.Patch, &patch))
	return &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: *patch[0].Value}
}

func commands(pod *corev1.Pod) (all []string) {
	for _, c := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
		all = append(all, c.Image+" "+c.Args[0])
	}
	return all
}

func TestOnlyWhatMustEndDoes(t *testing.T) {
	pod := member(t)
	assert.Equal(t, []string{"agent succeed", "agent pause", "agent pause"}, commands(admit(t, pod, nil)))
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
	assert.Equal(t, []string{"agent succeed", "agent pause", "agent succeed"}, commands(admit(t, pod, nil)))
}

func TestOnlyClaimsStayMounted(t *testing.T) {
	assert.Equal(t, []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}, admit(t, member(t), nil).Spec.Containers[0].VolumeMounts)
}

func TestEachContainerRequestsOnlyALittleCPU(t *testing.T) {
	pod := member(t)
	require.NoError(t, yaml.Unmarshal([]byte(`{requests: {cpu: 64, memory: 1Ti}, limits: {cpu: 64}}`), &pod.Spec.Containers[0].Resources))
	spec := admit(t, pod, nil).Spec
	for _, c := range append(spec.InitContainers, spec.Containers...) {
		resources, err := json.Marshal(c.Resources)
		require.NoError(t, err)
		assert.JSONEq(t, `{"requests": {"cpu": "10m"}}`, string(resources), c.Name)
	}
}

func TestAddedCapabilitiesAreDropped(t *testing.T) {
	pod := member(t)
	require.NoError(t, yaml.Unmarshal([]byte(`{privileged: true, capabilities: {add: [IPC_LOCK, SYS_RESOURCE], drop: [ALL]}}`), &pod.Spec.Containers[0].SecurityContext))
	context, err := json.Marshal(admit(t, pod, nil).Spec.Containers[0].SecurityContext)
	require.NoError(t, err)
	assert.JSONEq(t, `{"capabilities": {"drop": ["ALL"]}, "runAsUser": 65532}`, string(context))
}

func TestARealContainerKeepsWhatItNeedsToRun(t *testing.T) {
	pod := member(t)
	asked := &pod.Spec.Containers[0]
	asked.Name, asked.Args, asked.ReadinessProbe = "real", []string{"serve"}, &corev1.Probe{PeriodSeconds: 3}
	admitted := admit(t, pod, nil)
	assert.Equal(t, []string{"agent succeed", "agent pause", "server serve"}, commands(admitted))
	got := admitted.Spec.Containers[0]
	assert.Equal(t, asked.VolumeMounts, got.VolumeMounts)
	assert.Equal(t, asked.ReadinessProbe, got.ReadinessProbe)
	assert.Nil(t, got.SecurityContext.RunAsUser, "the image has its own user")
	assert.Nil(t, admitted.Spec.SecurityContext.RunAsUser)
}

func TestAnUpdateDoesNotBringTheImageBack(t *testing.T) {
	stored, again := admit(t, member(t), nil), member(t)
	again.Spec.Tolerations = []corev1.Toleration{{Key: "new"}}
	updated := admit(t, again, stored)
	stored.Spec.Tolerations = again.Spec.Tolerations
	assert.Equal(t, stored, updated)
}

func TestWhatIsNoReviewIsRefused(t *testing.T) {
	for _, body := range []string{"", "{}", `{"request": {"object": 1}}`} {
		answer := httptest.NewRecorder()
		admitter("agent", map[string]string{"real": "server"}).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body)))
		assert.Equal(t, http.StatusBadRequest, answer.Code, body)
	}
}
