package database

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
)

// withFirstSize returns the database with the volume size that its StatefulSet was made with. The
// size is in mongod's arguments, where a change would restart the members for nothing.
func (p *pass) withFirstSize() *v1alpha1.MongoDB {
	db := *p.db
	for _, claim := range p.set.Spec.VolumeClaimTemplates {
		db.Spec.Storage.Size = claim.Spec.Resources.Requests.Storage().String()
	}
	return &db
}

// smallClaims returns the size that is wanted, and the members' claims whose volumes have less.
func (p *pass) smallClaims() (size resource.Quantity, small []*corev1.PersistentVolumeClaim, err error) {
	size, err = resource.ParseQuantity(p.db.Spec.Storage.Size)
	for _, m := range p.members[:p.db.Spec.Members] {
		if c := m.claim; c != nil && c.DeletionTimestamp.IsZero() && c.Status.Phase == corev1.ClaimBound && c.Status.Capacity.Storage().Cmp(size) < 0 {
			small = append(small, c)
		}
	}
	return size, small, err
}

// growClaims does not wait for healthy members, since a full volume may be what ails them. A StatefulSet's
// claim template cannot change, so a later member's claim also starts small and is grown here.
func (p *pass) growClaims(ctx context.Context) error {
	defer p.recordSize()
	size, small, err := p.smallClaims()
	if err != nil {
		return err
	}
	for _, claim := range small {
		if claim.Spec.Resources.Requests.Storage().Cmp(size) >= 0 {
			continue
		}
		if err := p.guard.Confirm(ctx, p.db); err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"resources":{"requests":{"storage":%q}}}}`, claim.UID, &size)
		// The apiserver knows whether the class allows it, which a namespaced operator cannot read.
		switch err := p.client.Patch(ctx, claim, client.RawPatch(types.MergePatchType, patch)); {
		case apierrors.IsForbidden(err):
			p.nonBlockingStall = cmp.Or(p.nonBlockingStall, outcome.Stall("VolumeCannotGrow",
				"claim %s cannot grow to %s; allow that in its storage class or quota, or set spec.storage.size back: %v", claim.Name, &size, err))
			return nil
		case err != nil:
			return err
		}
		p.announce(ctx, "ClaimGrown", fmt.Sprintf("asked for %s in claim %s", &size, claim.Name))
	}
	return nil
}

// recordSize tells the CRD how far back spec.storage.size may go.
func (p *pass) recordSize() {
	var most resource.Quantity
	for _, m := range p.members {
		if m.claim != nil && m.claim.Spec.Resources.Requests.Storage().Cmp(most) > 0 {
			most = *m.claim.Spec.Resources.Requests.Storage()
			p.db.Status.StorageSize = most.String()
		}
	}
}

func (p *pass) awaitCapacity(context.Context) error {
	size, small, err := p.smallClaims()
	if err != nil || len(small) == 0 {
		return err
	}
	var why string
	for _, c := range small[0].Status.Conditions {
		why += fmt.Sprintf(" (%s: %s)", c.Type, cmp.Or(c.Message, string(c.Status)))
	}
	return outcome.Wait("VolumeGrowing", "waiting for the volume of claim %s to grow to %s%s", small[0].Name, &size, why)
}
