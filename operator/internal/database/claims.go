package database

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/guard"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
)

// clearClaims makes sure that the pods from one ordinal up to another would mount
// nothing but this database's data. A StatefulSet takes any claim of the right name.
func (p *pass) clearClaims(ctx context.Context, from, to int) error {
	last := to
	if p.db.Spec.Storage.AdoptFrom != "" {
		// Adopting all of them leaves none behind with an owner that is gone.
		last = v1alpha1.MaxMembers
	}
	for i := from; i < last; i++ {
		claim := &corev1.PersistentVolumeClaim{}
		if err := p.live.Get(ctx, client.ObjectKey{Namespace: p.db.Namespace, Name: objects.ClaimName(p.db, i)}, claim); err != nil {
			if client.IgnoreNotFound(err) != nil {
				return err
			}
			continue
		}
		if adoptable(p.db, claim) {
			if err := p.guard.Adopt(ctx, p.db, claim, p.db.Spec.Storage.AdoptFrom); err != nil {
				return err
			}
			p.announce(ctx, "ClaimAdopted", "adopted claim "+claim.Name)
		}
		if err := mountable(p.db, claim); err != nil && i < to {
			return err
		}
	}
	return nil
}

func adoptable(db *v1alpha1.MongoDB, claim *corev1.PersistentVolumeClaim) bool {
	from := db.Spec.Storage.AdoptFrom
	return from != "" && claim.Labels[v1alpha1.OwnerUIDLabel] == from && claim.DeletionTimestamp.IsZero() && !guard.Owns(db, claim) &&
		claim.Annotations[uninspectedAnnotation] == ""
}

// mountable says why a member of db must not start on an existing claim.
func mountable(db *v1alpha1.MongoDB, claim *corev1.PersistentVolumeClaim) error {
	switch owner := claim.Labels[v1alpha1.OwnerUIDLabel]; {
	case !claim.DeletionTimestamp.IsZero():
		return outcome.Wait("ClaimTerminating", "waiting for claim %s, which is being deleted, to be gone", claim.Name)
	case guard.Owns(db, claim):
		return nil
	case owner == "":
		return outcome.Stall("ClaimForeign", "claim %s exists and was not made by this operator; remove it or choose another name", claim.Name)
	case claim.Annotations[uninspectedAnnotation] != "":
		return outcome.Stall("ClaimUninspected", "claim %s is left from a restore that was never inspected; delete it, or remove its annotation %s to allow its adoption", claim.Name, uninspectedAnnotation)
	default:
		return outcome.Stall("ClaimRetained", "claim %s holds the data of an earlier database of this name; delete it, or set spec.storage.adoptFrom to %s to use that data", claim.Name, owner)
	}
}

// releaseClaims deletes the claims of the members that were removed, keeping the first n.
func (p *pass) releaseClaims(ctx context.Context, n int) error {
	for _, m := range p.members[n:] {
		if m.claim == nil {
			continue
		}
		if err := p.guard.Delete(ctx, p.db, m.claim); err != nil {
			return err
		}
	}
	return nil
}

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
