package schedule

import (
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

const (
	// SureSlots is how much runs at once where nothing is known of the cluster's room.
	SureSlots = 4
	// slotOperators counts the one that is still cleaning up in a slot that has been given back.
	slotOperators = 2
	// slotMembers are the database pods of one slot: three members, and a job or a replacement.
	slotMembers = 4
)

// Room works out how many slots fit into what the nodes can allocate. Idle processors do not tell, since an
// operator may request much and use little. A slot is one trial or scenario, or half of a heavy scenario.
type Room struct {
	Client client.Reader
	RunID  string

	// operator and member are the largest shares of all nodes that one pod of the harness, and one of a database, has requested.
	operator, member float64
	sawMember        bool
}

// Slots is SureSlots until a database has had a pod, and never fewer. Only one goroutine may call it at a time.
func (r *Room) Slots(ctx context.Context) int {
	var nodes corev1.NodeList
	var namespaces corev1.NamespaceList
	var pods corev1.PodList
	// What could not be read now is read at the next call.
	if r.Client.List(ctx, &nodes) == nil && r.Client.List(ctx, &namespaces, client.MatchingLabels{kube.LabelRun: r.RunID}) == nil && r.Client.List(ctx, &pods) == nil {
		for _, pod := range pods.Items {
			// A pod that has no node may be one that a scenario made too large on purpose.
			if pod.Spec.NodeName == "" || !slices.ContainsFunc(namespaces.Items, func(ns corev1.Namespace) bool { return ns.Name == pod.Namespace }) {
				continue
			}
			share := max(shareOf(corev1.ResourceCPU, pod.Spec, nodes.Items), shareOf(corev1.ResourceMemory, pod.Spec, nodes.Items))
			if pod.Labels[kube.LabelRole] != "" {
				r.operator = max(r.operator, share)
			} else {
				r.member, r.sawMember = max(r.member, share), true
			}
		}
	}
	if !r.sawMember {
		return SureSlots
	}
	return max(SureSlots, int(min(1/(slotOperators*r.operator+slotMembers*r.member), math.MaxInt32)))
}

// shareOf is the part of the nodes' resource that a pod requests.
func shareOf(resource corev1.ResourceName, pod corev1.PodSpec, nodes []corev1.Node) float64 {
	amount := func(list corev1.ResourceList) float64 { return list.Name(resource, "").AsApproximateFloat64() }
	var running, starting, all float64
	for _, c := range pod.Containers {
		running += amount(c.Resources.Requests)
	}
	for _, c := range pod.InitContainers {
		if sidecar := c.RestartPolicy != nil; sidecar {
			running += amount(c.Resources.Requests)
		} else {
			starting = max(starting, amount(c.Resources.Requests))
		}
	}
	for _, n := range nodes {
		all += amount(n.Status.Allocatable)
	}
	return max(running, starting) / max(all, 1)
}
