package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
)

// ErrWrongTarget marks a refusal to touch something that is not provably the intended target.
var ErrWrongTarget = errors.New("refusing the target")

// Target is one container, and the chain of UIDs that makes it the harness's to touch.
type Target struct {
	// Owner is the UID of the fixture's resource, from which owner references must lead to the pod.
	Owner     types.UID
	Namespace string
	Pod       string
	PodUID    types.UID
	Container string
	// ContainerID is as in the pod's status, with or without the runtime's prefix.
	ContainerID string
	// Port is where its peers connect. Only the proof of a partition by Chaos Mesh needs it.
	Port uint16
}

// verify reads the whole chain afresh, and returns the pod and the chain in words.
func (t Target) verify(ctx context.Context, c client.Reader) (*corev1.Pod, string, error) {
	pod := &corev1.Pod{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: t.Namespace, Name: t.Pod}, pod); err != nil {
		return nil, "", err
	}
	status := kube.ContainerStatus(pod, t.Container)
	switch {
	case pod.UID != t.PodUID:
		return nil, "", fmt.Errorf("%w: pod %s has UID %s, not %q", ErrWrongTarget, t.Pod, pod.UID, t.PodUID)
	case status.State.Running == nil:
		return nil, "", fmt.Errorf("%w: pod %s has no running container %s", ErrWrongTarget, t.Pod, t.Container)
	case !t.is(status.ContainerID):
		return nil, "", fmt.Errorf("%w: container %s of pod %s is %.12s, not %.12q", ErrWrongTarget, t.Container, t.Pod, bareID(status.ContainerID), bareID(t.ContainerID))
	}
	owners, err := kube.Owners(ctx, c, t.Owner, pod)
	if err != nil {
		return nil, "", err
	}
	if owners == "" {
		return nil, "", fmt.Errorf("%w: no chain of owners leads from UID %q to pod %s", ErrWrongTarget, t.Owner, t.Pod)
	}
	return pod, fmt.Sprintf("%s > Pod %s (%s) > container %.12s", owners, t.Pod, pod.UID, bareID(t.ContainerID)), nil
}

func (t Target) is(containerID string) bool { return bareID(containerID) == bareID(t.ContainerID) }

func bareID(containerID string) string { return containerID[strings.LastIndex(containerID, "/")+1:] }
