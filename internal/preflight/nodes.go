package preflight

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/evidence"
)

const minNodes = 2

// Nodes judges whether a cluster has enough sound nodes, and no unsound one.
func Nodes(nodes []corev1.Node) evidence.Reading {
	var names, causes []string
	for _, n := range nodes {
		names = append(names, n.Name)
		if arch := n.Status.NodeInfo.Architecture; arch != "amd64" {
			causes = append(causes, fmt.Sprintf("node %s is %s", n.Name, arch))
		}
		if err := NodeTrouble(&n); err != nil {
			causes = append(causes, err.Error())
		}
	}
	if len(nodes) < minNodes {
		causes = append(causes, fmt.Sprintf("only %d of them", len(nodes)))
	}
	var err error
	if len(causes) > 0 {
		err = errors.New(strings.Join(causes, "; "))
	}
	return reading("nodes", fmt.Sprintf("at least %d Ready amd64 nodes without pressure", minNodes), strings.Join(names, ", "), err)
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
