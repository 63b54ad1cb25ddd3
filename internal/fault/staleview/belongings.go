package staleview

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// labelRole is on what the harness makes for itself and for the operator, and on nothing of a database.
const labelRole = "assay.internal/role"

// Belongings are what an operator has in its databases' namespace that is no part of any of them.
type Belongings struct {
	// Locks are its ConfigMaps and Endpoints, as resource/name.
	Locks []string
	// owners are its Deployment and its pods.
	owners []types.UID
}

// Has reports whether an object is one of them.
func (b Belongings) Has(o *unstructured.Unstructured) bool {
	return o.GetLabels()[labelRole] != "" || o.GetAnnotations()[resourcelock.LeaderElectionRecordAnnotationKey] != "" ||
		slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return slices.Contains(b.owners, owner.UID) })
}

// Note adds an object if it is one of them, and reports whether it is. Owners must come first.
func (b *Belongings) Note(resource string, o *unstructured.Unstructured) bool {
	switch lock := resource + "/" + o.GetName(); {
	case !b.Has(o):
		return false
	case resource != "configmaps" && resource != "endpoints":
		b.owners = append(b.owners, o.GetUID())
	case !slices.Contains(b.Locks, lock):
		b.Locks = append(b.Locks, lock)
	}
	return true
}

// Belongings must be called while the operator runs.
func (s Scope) Belongings(ctx context.Context) (Belongings, error) {
	var b Belongings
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
