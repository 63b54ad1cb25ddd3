package staleview

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/assay/assay/internal/cluster/kube"
)

// OperatorObjects are what an operator has in its databases' namespace that is no part of any of them.
type OperatorObjects struct {
	// Locks are its ConfigMaps and Endpoints, as resource/name.
	Locks []string
	// owners are its Deployment and its pods.
	owners []types.UID
}

// has also counts what the harness made, which has a role label.
func (b OperatorObjects) has(o *unstructured.Unstructured) bool {
	return o.GetLabels()[kube.LabelRole] != "" || o.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey] != "" ||
		slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return slices.Contains(b.owners, owner.UID) })
}

// Note adds an object if it is one of them, and reports whether it is. Owners must come first.
func (b *OperatorObjects) Note(resource string, o *unstructured.Unstructured) bool {
	switch lock := resource + "/" + o.GetName(); {
	case !b.has(o):
		return false
	case resource != "configmaps" && resource != "endpoints":
		b.owners = append(b.owners, o.GetUID())
	case !slices.Contains(b.Locks, lock):
		b.Locks = append(b.Locks, lock)
	}
	return true
}

// operatorObjects must be called while the operator runs.
func (s scope) operatorObjects(ctx context.Context) (OperatorObjects, error) {
	var b OperatorObjects
	for _, resource := range []string{"deployments.apps", "pods", "configmaps", "endpoints"} {
		objects, err := s.list(ctx, resource)
		if err != nil {
			return b, err
		}
		for _, o := range objects {
			b.Note(resource, &o)
		}
	}
	return b, nil
}
