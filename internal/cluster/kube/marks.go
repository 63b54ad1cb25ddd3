package kube

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What the harness puts on a cluster, and must know again, perhaps in another process.
const (
	// LabelRun is on everything that a run makes, with the run's id.
	LabelRun = "assay.internal/run"
	// LabelRole is on the pods that the harness asks for, with what they are there for.
	LabelRole = "assay.internal/role"
	// RoleInstall is its value on what belongs to the operator's installation.
	RoleInstall = "install"
	// AgentProgram is the agent's path in its image.
	AgentProgram = "/assay-agent"
	// LabelPrevious is on the operator's pods for as long as the harness asks for the previous release.
	LabelPrevious = "assay.internal/previous"
	// FinalizerAccess keeps the operator's Roles in a namespace that is being deleted, until it has let go of all else.
	FinalizerAccess = "assay.internal/access"
	// PolicyRefusal is what the run's admission policy answers, on a cluster of the user's, to an operator that writes elsewhere.
	PolicyRefusal = "an operator under test may write only in the namespaces of its run"
)

// What a scenario asks for so that a member cannot start.
const (
	// UnpullableImage is in a domain that never resolves, so no registry outside the cluster is asked for it.
	UnpullableImage = "assay.invalid/no-such-image:never"
	// UnfitCPU is more than any node has.
	UnfitCPU = "100000"
)

// Sabotaged says that a pod asks for UnpullableImage or UnfitCPU, so the cluster is not to blame if it never runs.
func Sabotaged(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return path.Base(c.Image) == path.Base(UnpullableImage) || c.Resources.Requests.Cpu().Cmp(resource.MustParse(UnfitCPU)) >= 0
	})
}

// OnlyAccessLeft reads the namespace controller's list of the finalizers that remain, which has a comma between two.
func OnlyAccessLeft(ns *corev1.Namespace) bool {
	return slices.ContainsFunc(ns.Status.Conditions, func(c corev1.NamespaceCondition) bool {
		return c.Type == corev1.NamespaceFinalizersRemaining && c.Status == corev1.ConditionTrue &&
			strings.Contains(c.Message, FinalizerAccess) && !strings.Contains(c.Message, ",")
	})
}

// NeedsOperator says that neither Kubernetes nor the harness takes a finalizer off.
func NeedsOperator(finalizer string) bool {
	domain, _, _ := strings.Cut(finalizer, "/")
	return !strings.HasSuffix("."+domain, ".kubernetes.io") && !strings.HasSuffix(domain, ".k8s.io") &&
		!slices.Contains([]string{FinalizerAccess, metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents}, finalizer)
}
