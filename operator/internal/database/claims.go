package database

import (
	"context"

	corev1 "k8s.io/api/core/v1"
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
