package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fault/node"
)

// annotationRequest, on an agent's pod, says what its fault is aimed at.
const annotationRequest = "assay.internal/fault"

// LiftLeft ends the faults of the agents among pods, whose harness has died, and describes those that still held.
func LiftLeft(ctx context.Context, conn *kube.Conn, pods []corev1.Pod) (lifted []string, err error) {
	for _, pod := range pods {
		if pod.GenerateName != agentPrefix {
			continue
		}
		a := &agent{nodeName: pod.Spec.NodeName, pod: &pod}
		if json.Unmarshal([]byte(pod.Annotations[annotationRequest]), &a.request) != nil {
			continue
		}
		a.config = Config{Conn: conn, Namespace: pod.Namespace, Image: pod.Spec.Containers[0].Image, Labels: pod.Labels, Deadline: a.request.Deadline}
		what := fmt.Sprintf("the fault on pod %s on node %s", a.request.PodUID, a.nodeName)
		report, failed := a.do(ctx, node.Recover)
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("lifting %s, which ends by itself within %s of its start: %w", what, a.request.Deadline, failed))
			continue
		}
		if report.Holds {
			lifted = append(lifted, what+": "+report.Detail)
		}
		err = errors.Join(err, a.remove(ctx))
	}
	return lifted, err
}
