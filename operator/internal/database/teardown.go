package database

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
)

// These steps list consistently, because what a cache has missed would be left for good.

func (p *pass) deleteStatefulSet(ctx context.Context) error {
	var sets appsv1.StatefulSetList
	if err := p.live.List(ctx, &sets, p.own()...); err != nil {
		return err
	}
	for i := range sets.Items {
		if err := p.guard.Delete(ctx, p.db, &sets.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

// awaitMembersGone keeps a namesake from meeting the old members, and the
// StatefulSet's controller from making a deleted claim again.
func (p *pass) awaitMembersGone(ctx context.Context) error {
	var pods corev1.PodList
	if err := p.live.List(ctx, &pods, p.own()...); err != nil {
		return err
	}
	if len(pods.Items) > 0 {
		return outcome.Wait("Deleting", "waiting for pod %s to be gone", pods.Items[0].Name)
	}
	return nil
}

func (p *pass) deleteClaims(ctx context.Context) error {
	if p.db.Spec.Storage.DeletionPolicy != v1alpha1.Delete {
		return nil
	}
	var claims corev1.PersistentVolumeClaimList
	if err := p.live.List(ctx, &claims, p.own()...); err != nil {
		return err
	}
	for i := range claims.Items {
		if err := p.guard.Delete(ctx, p.db, &claims.Items[i]); err != nil {
			return err
		}
	}
	return nil
}
