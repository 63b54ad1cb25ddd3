package kube

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These descriptions say what a wait last saw. They hold no times and no counts of retries, because a
// new description is taken for progress.

// Condition is one of status.conditions.
type Condition struct{ Type, Status, Reason, Message string }

// ConditionsOf reads the conditions of an object, which may be nil.
func ConditionsOf(o *unstructured.Unstructured) []Condition {
	if o == nil {
		return nil
	}
	var conditions []Condition
	items, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	for _, item := range items {
		fields, _ := item.(map[string]any)
		text := func(name string) string { s, _ := fields[name].(string); return s }
		conditions = append(conditions, Condition{text("type"), text("status"), text("reason"), text("message")})
	}
	return conditions
}

// HasCondition says whether a condition of an object, which may be nil, is True.
func HasCondition(o *unstructured.Unstructured, name string) bool {
	return slices.ContainsFunc(ConditionsOf(o), func(c Condition) bool { return c.Type == name && c.Status == "True" })
}

// Container returns the spec of a pod's container, or the zero value.
func Container(pod *corev1.Pod, name string) corev1.Container {
	if i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return pod.Spec.Containers[i]
	}
	return corev1.Container{}
}

// AskedImage returns the image that a pod's spec names for a container or an init container, or nothing.
func AskedImage(pod *corev1.Pod, container string) string {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == container {
			return c.Image
		}
	}
	return ""
}

// ContainerStatus returns the status of one of a pod's containers, which is empty until the kubelet reports it.
func ContainerStatus(pod *corev1.Pod, name string) corev1.ContainerStatus {
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == name }); i >= 0 {
		return statuses[i]
	}
	return corev1.ContainerStatus{}
}

// DescribeObject gives the status of an object, which may be nil.
func DescribeObject(o *unstructured.Unstructured) string {
	if o == nil {
		return "it does not exist"
	}
	var parts []string
	if o.GetDeletionTimestamp() != nil {
		parts = append(parts, fmt.Sprintf("being deleted, held by %v", o.GetFinalizers()))
	}
	for _, field := range []string{"phase", "state"} {
		if value, _, _ := unstructured.NestedString(o.Object, "status", field); value != "" {
			parts = append(parts, field+" "+value)
		}
	}
	for _, c := range ConditionsOf(o) {
		text := c.Type + "=" + c.Status
		if why := strings.Trim(c.Reason+": "+c.Message, ": "); why != "" {
			text += " (" + why + ")"
		}
		parts = append(parts, text)
	}
	if len(parts) == 0 {
		return "it has no conditions"
	}
	return strings.Join(parts, ", ")
}

// DescribePods gives the name and state of each pod.
func DescribePods(pods []*corev1.Pod) string {
	if len(pods) == 0 {
		return "none"
	}
	parts := make([]string, len(pods))
	for i, pod := range pods {
		parts[i] = DescribePod(pod)
	}
	return strings.Join(parts, ", ")
}

// DescribePod gives the name and state of a pod, which may be nil.
func DescribePod(pod *corev1.Pod) string {
	if pod == nil {
		return "no pod"
	}
	return pod.Name + " " + podState(pod)
}

const podReady = "Ready"

// PodReady says whether a pod is ready and not being deleted.
func PodReady(pod *corev1.Pod) bool { return podState(pod) == podReady }

func podState(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "Terminating"
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
			return podReady
		}
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return "Unschedulable (" + c.Message + ")"
		}
	}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if s.State.Waiting != nil {
			return s.State.Waiting.Reason
		}
	}
	return string(pod.Status.Phase) + " but not ready"
}

// KindAndName names an object in a message.
func KindAndName(o *unstructured.Unstructured) string { return o.GetKind() + " " + o.GetName() }
