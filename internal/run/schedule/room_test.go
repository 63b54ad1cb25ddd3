package schedule

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/internal/cluster/kube"
)

func amounts(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func requesting(cpu, memory string, changes ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ours", GenerateName: "pod-"},
		Spec:       corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: amounts(cpu, memory)}}}},
	}
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func TestSlotsAreAsManyAsTheNodesCanAllocate(t *testing.T) {
	operator := func(p *corev1.Pod) { p.Labels = map[string]string{kube.LabelRole: "operator"} }
	unplaced := func(p *corev1.Pod) { p.Spec.NodeName = "" }
	foreign := func(p *corev1.Pod) { p.Namespace = "theirs" }
	withInit := func(policy *corev1.ContainerRestartPolicy) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Spec.InitContainers = []corev1.Container{{RestartPolicy: policy, Resources: corev1.ResourceRequirements{Requests: amounts("500m", "0")}}}
		}
	}
	for name, c := range map[string]struct {
		pods []client.Object
		want int
	}{
		"no database yet":     {[]client.Object{requesting("10m", "0", operator)}, SureSlots},
		"no requests":         {[]client.Object{requesting("0", "0")}, 1<<31 - 1},
		"operator and member": {[]client.Object{requesting("500m", "0", operator), requesting("250m", "0")}, 8},
		"memory":              {[]client.Object{requesting("10m", "2Gi")}, 8},
		"an init container":   {[]client.Object{requesting("250m", "0", withInit(nil))}, 8},
		"a sidecar":           {[]client.Object{requesting("250m", "0", withInit(new(corev1.ContainerRestartPolicyAlways)))}, 5},
		"large members":       {[]client.Object{requesting("4", "0")}, SureSlots},
		"pods of no account":  {[]client.Object{requesting("250m", "0"), requesting(kube.UnfitCPU, "0", unplaced), requesting("4", "0", foreign)}, 16},
	} {
		api := fake.NewClientBuilder().WithObjects(
			&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Status: corev1.NodeStatus{Allocatable: amounts("8", "32Gi")}},
			&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "b"}, Status: corev1.NodeStatus{Allocatable: amounts("8", "32Gi")}},
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ours", Labels: map[string]string{kube.LabelRun: "run"}}},
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}},
		).Build()
		for _, pod := range c.pods {
			require.NoError(t, api.Create(t.Context(), pod))
		}
		room := &Room{Client: api, RunID: "run"}
		require.Equal(t, c.want, room.Slots(t.Context()), name)

		require.NoError(t, api.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace("ours")))
		require.Equal(t, c.want, room.Slots(t.Context()), "%s, after the pods have gone", name)
	}
}
