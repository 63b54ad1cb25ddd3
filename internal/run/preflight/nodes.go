package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/evidence"
)

// DefaultNodes is the number of nodes that a run needs, unless its profile or --nodes gives another.
const DefaultNodes = 2

// Nodes judges whether a cluster has at least that many sound nodes, and no unsound one. 0 means DefaultNodes.
func Nodes(nodes []corev1.Node, least int) evidence.Reading {
	least = cmp.Or(least, DefaultNodes)
	var names, causes []string
	for _, n := range nodes {
		names = append(names, n.Name)
		for _, err := range []error{NodePlatform(&n), NodeTrouble(&n)} {
			if err != nil {
				causes = append(causes, err.Error())
			}
		}
	}
	if len(nodes) < least {
		causes = append(causes, fmt.Sprintf("too few nodes (%d)", len(nodes)))
	}
	var err error
	if len(causes) > 0 {
		err = errors.New(strings.Join(causes, "; "))
	}
	return Reading("nodes", fmt.Sprintf("at least %d Ready amd64 nodes without disk, memory or PID pressure", least), strings.Join(names, ", "), err)
}

// NodePlatform returns nil for a node that can run the images.
func NodePlatform(n *corev1.Node) error {
	switch info := n.Status.NodeInfo; {
	case info.Architecture != "amd64":
		return fmt.Errorf("node %s is %s", n.Name, info.Architecture)
	case info.OperatingSystem != "" && info.OperatingSystem != "linux":
		return fmt.Errorf("node %s runs %s", n.Name, info.OperatingSystem)
	}
	return nil
}

// TakesPods says whether a pod without tolerations can be scheduled on a node.
func TakesPods(n *corev1.Node) bool {
	return !n.Spec.Unschedulable && !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
}

// Workers returns the nodes that take pods. On a cluster of the user's, the others have no part in a run.
func Workers(nodes []corev1.Node) []corev1.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n corev1.Node) bool { return !TakesPods(&n) })
}

// NodeTrouble returns nil for a node that is Ready and under no pressure.
func NodeTrouble(n *corev1.Node) error {
	var causes []string
	ready := false
	for _, c := range n.Status.Conditions {
		switch c.Type {
		case corev1.NodeReady:
			ready = c.Status == corev1.ConditionTrue
		case corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable:
			if c.Status == corev1.ConditionTrue {
				causes = append(causes, "reports "+string(c.Type))
			}
		}
	}
	if !ready {
		causes = append(causes, "is not Ready")
	}
	if len(causes) == 0 {
		return nil
	}
	return fmt.Errorf("node %s %s", n.Name, strings.Join(causes, " and "))
}
