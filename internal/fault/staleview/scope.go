package staleview

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/sdk"
)

// clusterCA is the ConfigMap that Kubernetes puts into every namespace.
const clusterCA = "kube-root-ca.crt"

// scope finds a database's objects, without knowing its operator. The namespace holds one database, so
// they are everything in it that is lasting and is not left over from the old database of the same name.
type scope struct {
	host sdk.Fixture
	// kind and resource are the custom resource's, and oldUID is the old database's.
	kind             schema.GroupVersionKind
	resource, oldUID string
	// trace shows which other resources the operator uses, and which pods it made itself.
	trace    trace.Trace
	operator OperatorObjects
}

func (s scope) resources() []string {
	others := slices.DeleteFunc(Lasting(s.trace, s.host.Namespace()), func(resource string) bool { return resource == s.resource })
	return append([]string{s.resource}, others...)
}

func (s scope) list(ctx context.Context, resource string) ([]unstructured.Unstructured, error) {
	list, err := listResource(ctx, s.host.Client(), s.host.Namespace(), resource, s.kind)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// leaving reports whether an object is being deleted, or will be because its owner was.
func (s scope) leaving(o *unstructured.Unstructured) bool {
	return o.GetDeletionTimestamp() != nil || slices.ContainsFunc(o.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return string(owner.UID) == s.oldUID })
}

func (s scope) includes(resource string, o *unstructured.Unstructured) bool {
	if s.leaving(o) || s.operator.has(o) || slices.Contains(slices.Collect(maps.Values(o.GetLabels())), s.oldUID) {
		return false
	}
	switch resource {
	case "configmaps":
		return o.GetName() != clusterCA
	case "pods":
		// Neither a task's pod nor the harness's probe.
		phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
		_, made := s.trace.First(func(e trace.Entry) bool {
			_, ok := e.Object(string(o.GetUID()))
			return ok && e.Wrote()
		})
		return Serves(o) && phase != string(corev1.PodSucceeded) && (made || len(o.GetOwnerReferences()) > 0)
	}
	return true
}

// oldObjectsGone returns an error that names an object of the old database that has yet to go, if any has.
// The claims must go whether or not anything marks them as its own.
func (s scope) oldObjectsGone(ctx context.Context, claims []types.UID) error {
	for _, resource := range s.resources() {
		objects, err := s.list(ctx, resource)
		if err != nil {
			return err
		}
		for _, o := range objects {
			if s.leaving(&o) || slices.Contains(claims, o.GetUID()) {
				return fmt.Errorf("%s/%s is still there", resource, o.GetName())
			}
		}
	}
	return nil
}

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
