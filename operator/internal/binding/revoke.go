package binding

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
)

// revoke shuts the network first, which needs no primary. It creates nothing and, once
// the database is going too, needs no Secret, so it ends in a namespace that is being deleted.
func (p *pass) revoke(ctx context.Context, b *v1alpha1.MongoDBBinding) error {
	if revoked(b) {
		return nil
	}
	if err := p.deleteOwn(ctx, b, &networkingv1.NetworkPolicy{}); err != nil {
		return err
	}
	// An account that stays in retained volumes is an orphan to the database that adopts them.
	if p.db != nil {
		if err := p.dropAccount(ctx, b, objects.BindingAccount(b)); err != nil {
			return err
		}
	}
	return p.deleteOwn(ctx, b, &corev1.Secret{})
}

// revoked is true of a deleted binding that only other controllers' finalizers hold.
func revoked(b *v1alpha1.MongoDBBinding) bool {
	return !b.DeletionTimestamp.IsZero() && !controllerutil.ContainsFinalizer(b, v1alpha1.Finalizer)
}

func (p *pass) deleteOwn(ctx context.Context, b *v1alpha1.MongoDBBinding, obj client.Object) error {
	err := p.guard.Live.Get(ctx, client.ObjectKey{Namespace: b.Namespace, Name: objects.BindingName(b)}, obj)
	if err != nil || !guard.Owns(b, obj) {
		return client.IgnoreNotFound(err)
	}
	return p.guard.Delete(ctx, b, obj)
}

// dropAccount acts even if the account is gone, as an earlier attempt may have been cut
// short before its sessions were ended.
func (p *pass) dropAccount(ctx context.Context, owner client.Object, username string) error {
	if !p.mayHaveAccounts() {
		return nil
	}
	if err := p.open(ctx); err != nil {
		return err
	}
	if err := p.guard.Confirm(ctx, owner); err != nil {
		return err
	}
	if err := p.conn.Revoke(ctx, username); err != nil {
		return err
	}
	p.announce(ctx, owner, "Revoked", "dropped the account "+username+" and ended its sessions")
	return nil
}

// dropOrphanedAccounts drops the accounts whose binding is gone, because its finalizer was
// stripped or the data was adopted from another database.
func (p *pass) dropOrphanedAccounts(ctx context.Context) error {
	if !p.mayHaveAccounts() {
		return nil
	}
	if err := p.open(ctx); err != nil {
		return err
	}
	for _, username := range orphanedAccounts(p.existing, p.bindings) {
		if err := p.dropAccount(ctx, p.db, username); err != nil {
			return err
		}
	}
	return nil
}

func orphanedAccounts(existing map[string]string, bindings []v1alpha1.MongoDBBinding) []string {
	unclaimed := maps.Clone(existing)
	for i := range bindings {
		if b := &bindings[i]; !revoked(b) {
			delete(unclaimed, objects.BindingAccount(b))
		}
	}
	return slices.Sorted(maps.Keys(unclaimed))
}

// AwaitFenced returns nil once no binding of db has an account, and none will get one
// while db keeps its fence. live must read consistently.
//
// A pass lists the bindings before it reads the database. So a binding that is made
// after the list here meets the fence, and one made before it is waited for.
func AwaitFenced(ctx context.Context, live client.Reader, db *v1alpha1.MongoDB) error {
	fence := objects.FenceHolder(db)
	if fence == "" {
		return fmt.Errorf("database %s has no fence: %w", db.Name, outcome.ErrStale)
	}
	bindings, err := bindingsOf(ctx, live, client.ObjectKeyFromObject(db))
	if err != nil {
		return err
	}
	for i := range bindings {
		if b := &bindings[i]; b.Status.FencedBy != fence && !revoked(b) {
			return outcome.Wait("Fencing", "waiting for binding %s to lose its account", b.Name)
		}
	}
	return nil
}
