package kube

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kinds returns the namespaced or the cluster-wide kinds whose objects can be made, listed and deleted.
func Kinds(conn *Conn, namespaced bool) (kinds []schema.GroupVersionKind, err error) {
	// An aggregated API that is down holds nothing of a run's, and must not stop a clean-up.
	groups, err := conn.Clientset.Discovery().ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "create", "delete"}}, groups) {
		for _, r := range group.APIResources {
			if r.Namespaced == namespaced && !strings.Contains(r.Name, "/") {
				kinds = append(kinds, schema.FromAPIVersionAndKind(group.GroupVersion, r.Kind))
			}
		}
	}
	return kinds, nil
}

// ListKinds returns the objects of some kinds. A kind that is not served has none.
func ListKinds(ctx context.Context, conn *Conn, kinds []schema.GroupVersionKind, opts ...client.ListOption) ([]*metav1.PartialObjectMetadata, error) {
	var objects []*metav1.PartialObjectMetadata
	for _, kind := range kinds {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := conn.List(ctx, list, opts...); err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing %s: %w", kind.GroupKind(), err)
		}
		for i := range list.Items {
			list.Items[i].SetGroupVersionKind(kind)
			objects = append(objects, &list.Items[i])
		}
	}
	return objects, nil
}

// maxOwners is more links than any chain of controllers has, and ends a cycle.
const maxOwners = 6

// Owners names the live owners from the one with the UID top down to an object, or returns "" if
// there is no such chain.
func Owners(ctx context.Context, c client.Reader, top types.UID, object metav1.Object) (string, error) {
	return owners(ctx, c, top, object, maxOwners)
}

func owners(ctx context.Context, c client.Reader, top types.UID, object metav1.Object, depth int) (string, error) {
	if depth == 0 {
		return "", nil
	}
	for _, ref := range object.GetOwnerReferences() {
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		err := c.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: ref.Name}, owner)
		if client.IgnoreNotFound(err) != nil {
			return "", fmt.Errorf("read the owner %s %s: %w", ref.Kind, ref.Name, err)
		}
		if err != nil || owner.UID != ref.UID {
			continue
		}
		link := fmt.Sprintf("%s %s (%s)", ref.Kind, ref.Name, ref.UID)
		if ref.UID == top {
			return link, nil
		}
		above, err := owners(ctx, c, top, owner, depth-1)
		if err != nil || above != "" {
			return above + " > " + link, err
		}
	}
	return "", nil
}
