// Package guard is the delete guard: it keeps a controller from objects that are not its to
// touch. A cache can show an owner that is long gone beside the children of its
// namesake, so neither a name nor a UID precondition alone makes an action safe.
package guard

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
)

// ErrNotOwned refuses an action on an object that does not carry the owner's UID.
var ErrNotOwned = errors.New("it belongs to another owner")

// Guard makes every destructive call of the operator.
type Guard struct {
	// Client writes, and reads from the cache.
	Client client.Client
	// Live makes consistent reads.
	Live client.Reader
}

// Owns reports whether obj was made for owner, and not for a namesake.
func Owns(owner, obj client.Object) bool {
	return owner.GetUID() != "" && obj.GetLabels()[v1alpha1.OwnerUIDLabel] == string(owner.GetUID())
}

// Confirm returns outcome.ErrStale unless a consistent read shows that owner still
// exists, with the same spec, and is being deleted only if it was. It comes right
// before any destructive action outside Kubernetes.
func (g Guard) Confirm(ctx context.Context, owner client.Object) error {
	live, err := g.reread(ctx, owner)
	if err != nil {
		return err
	}
	if live.GetGeneration() != owner.GetGeneration() || live.GetDeletionTimestamp().IsZero() != owner.GetDeletionTimestamp().IsZero() {
		return fmt.Errorf("%s has changed: %w", describe(owner), outcome.ErrStale)
	}
	return nil
}

// Unchanged returns outcome.ErrStale unless obj is the latest version of itself.
func (g Guard) Unchanged(ctx context.Context, obj client.Object) error {
	live, err := g.reread(ctx, obj)
	if err == nil && live.GetResourceVersion() != obj.GetResourceVersion() {
		return fmt.Errorf("%s has changed: %w", describe(obj), outcome.ErrStale)
	}
	return err
}

func (g Guard) reread(ctx context.Context, obj client.Object) (client.Object, error) {
	live := obj.DeepCopyObject().(client.Object)
	err := g.Live.Get(ctx, client.ObjectKeyFromObject(obj), live)
	if apierrors.IsNotFound(err) || err == nil && live.GetUID() != obj.GetUID() {
		return nil, fmt.Errorf("%s with UID %s is gone: %w", describe(obj), obj.GetUID(), outcome.ErrStale)
	}
	return live, err
}

// Delete deletes exactly obj, if it is owner's and owner is as the caller saw it.
func (g Guard) Delete(ctx context.Context, owner, obj client.Object) error {
	if err := g.permit(ctx, owner, obj); err != nil {
		return fmt.Errorf("not deleting %s: %w", describe(obj), err)
	}
	if !obj.GetDeletionTimestamp().IsZero() {
		return nil
	}
	// The version keeps the owner label from changing between the check and the delete.
	only := client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())}
	return client.IgnoreNotFound(g.Client.Delete(ctx, obj, only, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// Update overwrites obj on the terms of Delete. The UID and version that obj
// carries are the preconditions.
func (g Guard) Update(ctx context.Context, owner, obj client.Object) error {
	if err := g.permit(ctx, owner, obj); err != nil {
		return fmt.Errorf("not updating %s: %w", describe(obj), err)
	}
	return g.Client.Update(ctx, obj)
}

// Adopt makes owner the owner of obj, which must have belonged to the UID from.
func (g Guard) Adopt(ctx context.Context, owner, obj client.Object, from string) error {
	labels := obj.GetLabels()
	if from == "" || labels[v1alpha1.OwnerUIDLabel] != from {
		return fmt.Errorf("not adopting %s: %w", describe(obj), ErrNotOwned)
	}
	if err := g.Confirm(ctx, owner); err != nil {
		return fmt.Errorf("not adopting %s: %w", describe(obj), err)
	}
	patch := client.MergeFromWithOptions(obj.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	labels[v1alpha1.OwnerUIDLabel] = string(owner.GetUID())
	obj.SetLabels(labels)
	return g.Client.Patch(ctx, obj, patch)
}

func (g Guard) permit(ctx context.Context, owner, obj client.Object) error {
	if !Owns(owner, obj) {
		return ErrNotOwned
	}
	return g.Confirm(ctx, owner)
}

// Fetch reads owner's object of the given name into obj. Only a consistent read
// can make it report that there is none, and another's object is never returned.
func (g Guard) Fetch(ctx context.Context, owner client.Object, name string, obj client.Object) (found bool, err error) {
	key := client.ObjectKey{Namespace: owner.GetNamespace(), Name: name}
	if err = g.Client.Get(ctx, key, obj); err != nil || !Owns(owner, obj) {
		err = g.Live.Get(ctx, key, obj)
	}
	switch other := obj.GetLabels()[v1alpha1.OwnerUIDLabel]; {
	case err != nil:
		return false, client.IgnoreNotFound(err)
	case other == "":
		return false, outcome.Stall("NameTaken", "%s exists and was not made by this operator; remove it or choose another name", describe(obj))
	case !Owns(owner, obj):
		return false, outcome.Wait("NameTaken", "waiting for %s, which belongs to UID %s, to be gone", describe(obj), other)
	}
	return true, nil
}

func describe(obj client.Object) string {
	return reflect.TypeOf(obj).Elem().Name() + " " + obj.GetName()
}

// EnsurePolicy makes owner's NetworkPolicy exactly as wanted, since any addition to one widens it.
func (g Guard) EnsurePolicy(ctx context.Context, owner client.Object, want *networkingv1.NetworkPolicy) error {
	have := &networkingv1.NetworkPolicy{}
	switch found, err := g.Fetch(ctx, owner, want.Name, have); {
	case err != nil:
		return err
	case !found:
		return g.Client.Create(ctx, want)
	case equality.Semantic.DeepEqual(want.Spec, have.Spec):
		return nil
	}
	have.Spec = want.Spec
	return g.Update(ctx, owner, have)
}
