package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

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
