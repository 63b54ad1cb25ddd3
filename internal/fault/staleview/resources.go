package staleview

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/check/trace"
)

// usual are the resources that a database has even if its operator did not create them itself.
var usual = []string{"pods", "persistentvolumeclaims", "secrets", "configmaps", "services", "statefulsets.apps", "deployments.apps"}

// transient are those that come and go in a healthy database.
var transient = []string{"events", "events.events.k8s.io", "leases.coordination.k8s.io", "jobs.batch"}

// Lasts reports whether a resource's objects are part of a database.
func Lasts(resource string) bool { return !slices.Contains(transient, resource) }

// Serves tells a member's pod from a task's. Some operators restart members themselves, and such a pod
// is known by its claim.
func Serves(pod *unstructured.Unstructured) bool {
	if policy, _, _ := unstructured.NestedString(pod.Object, "spec", "restartPolicy"); policy == string(corev1.RestartPolicyAlways) {
		return true
	}
	volumes, _, _ := unstructured.NestedSlice(pod.Object, "spec", "volumes")
	return !slices.ContainsFunc(pod.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "Job" }) &&
		slices.ContainsFunc(volumes, func(item any) bool {
			volume, _ := item.(map[string]any)
			return volume["persistentVolumeClaim"] != nil
		})
}

// Lasting returns the resources that a database is made of, as far as its operator's trace shows.
func Lasting(t trace.Trace, namespace string) []string {
	resources := slices.Clone(usual)
	for _, e := range t {
		if e.Wrote() && e.Namespace == namespace && e.Subresource == "" && len(e.Objects) > 0 && Lasts(e.Resource) && !slices.Contains(resources, e.Resource) {
			resources = append(resources, e.Resource)
		}
	}
	return resources
}

// kindOf returns the kind of a resource such as statefulsets.apps. It is of the preferred version,
// unless it is among those given.
func kindOf(c client.Client, resource string, given ...schema.GroupVersionKind) (schema.GroupVersionKind, error) {
	kind, err := c.RESTMapper().KindFor(schema.ParseGroupResource(resource).WithVersion(""))
	for _, known := range given {
		if known.GroupKind() == kind.GroupKind() {
			kind = known
		}
	}
	return kind, err
}

// emptyList returns a list to read that kind into.
func emptyList(c client.Client, resource string, given ...schema.GroupVersionKind) (*unstructured.UnstructuredList, error) {
	kind, err := kindOf(c, resource, given...)
	if err != nil {
		return nil, err
	}
	list := new(unstructured.UnstructuredList)
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list, nil
}

// listResource makes a consistent read of a resource in a namespace.
func listResource(ctx context.Context, c client.Client, namespace, resource string, given ...schema.GroupVersionKind) (*unstructured.UnstructuredList, error) {
	list, err := emptyList(c, resource, given...)
	if err == nil {
		err = c.List(ctx, list, client.InNamespace(namespace))
	}
	return list, err
}
