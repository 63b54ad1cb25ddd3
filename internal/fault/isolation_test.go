package fault

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestAnIsolationSparesOnlyTheKubeletsPorts(t *testing.T) {
	probe := func(h corev1.ProbeHandler) *corev1.Probe { return &corev1.Probe{ProbeHandler: h} }
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: []corev1.Container{{StartupProbe: probe(corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 9000}})}},
		Containers: []corev1.Container{{
			Ports:          []corev1.ContainerPort{{Name: "sql", ContainerPort: 5432}, {Name: "status", ContainerPort: 8000}},
			LivenessProbe:  probe(corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("status")}}),
			ReadinessProbe: probe(corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(8000)}}),
			StartupProbe:   probe(corev1.ProbeHandler{Exec: &corev1.ExecAction{}}),
			Lifecycle:      &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(8001)}}},
		}},
	}}
	assert.Equal(t, []uint16{8000, 8001, 9000}, kubeletPorts(pod))
}
