package database

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
)

// markClaims has each claim carry the policy, by which it is judged once its database is gone.
func (p *pass) markClaims(ctx context.Context) error {
	for _, m := range p.members {
		if m.claim != nil {
			if err := p.markClaim(ctx, m.claim); err != nil {
				return err
			}
		}
	}
	return nil
}

// retainClaims records a change to Retain ahead of the steps that may keep failing, or of a clean-up.
func (p *pass) retainClaims(from client.Reader) step {
	return func(ctx context.Context) error {
		if p.db.Spec.Storage.DeletionPolicy == v1alpha1.Delete {
			return nil
		}
		var claims corev1.PersistentVolumeClaimList
		if err := from.List(ctx, &claims, p.own()...); err != nil {
			return err
		}
		for i := range claims.Items {
			if err := p.markClaim(ctx, &claims.Items[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// markClaim locks on the UID and not on the version, which changes often while a claim is being bound.
func (p *pass) markClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	policy := p.db.Spec.Storage.DeletionPolicy
	marked := claim.Annotations[v1alpha1.PolicyAnnotation] == string(v1alpha1.Delete)
	if marked == (policy == v1alpha1.Delete) || !claim.DeletionTimestamp.IsZero() {
		return nil
	}
	if err := p.guard.Confirm(ctx, p.db); err != nil {
		return err
	}
	return p.annotateClaim(ctx, claim, v1alpha1.PolicyAnnotation, strconv.Quote(string(policy)))
}

// annotateClaim names the UID, so that it cannot reach a namesake. The value is JSON, and null removes it.
func (p *pass) annotateClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, name, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%s}}}`, claim.UID, name, value)
	return client.IgnoreNotFound(p.client.Patch(ctx, claim, client.RawPatch(types.MergePatchType, patch)))
}
