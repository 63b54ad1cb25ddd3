package database

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/storage"
)

// markPrefix leaves its error for the end of the pass: a store that is down must not
// keep the members from being looked after.
func (p *pass) markPrefix(ctx context.Context) error {
	if !storage.HasPrefix(p.db) {
		p.db.Status.Backup = nil
	}
	spec, status := p.db.Spec.Backup, p.db.Status.Backup
	if spec != nil && (status == nil || status.DeletionPolicy != spec.DeletionPolicy) {
		p.storeErr = run(ctx, p.recordPrefix, p.writeMarker)
	}
	return nil
}

func (p *pass) awaitPrefix(context.Context) error { return p.storeErr }

// recordPrefix comes before the first write to the store, so that a clean-up always knows
// where to look. It asks the store first, as a database with a prefix there cannot leave it.
func (p *pass) recordPrefix(ctx context.Context) error {
	if p.db.Status.Backup != nil {
		return nil
	}
	name := p.db.Spec.Backup.Store
	return p.stores.Use(ctx, name, func(s *storage.Store) error {
		if err := s.Check(ctx); err != nil {
			return err
		}
		recorded := p.db.DeepCopy()
		recorded.Status.Backup = &v1alpha1.BackupPrefix{Location: v1alpha1.Location{Store: name, Bucket: s.Bucket, Path: s.PrefixOf(p.db)}}
		if err := p.client.Status().Update(ctx, recorded); err != nil {
			return err
		}
		p.db = recorded
		return nil
	})
}

func (p *pass) writeMarker(ctx context.Context) error {
	owner, err := p.stores.OwnerOf(ctx, p.db)
	if err != nil {
		return err
	}
	prefix, policy := p.db.Status.Backup, p.db.Spec.Backup.DeletionPolicy
	return p.stores.At(ctx, prefix.Location, func(s *storage.Store) error {
		if err := s.Mark(ctx, prefix.Path, backupstore.Marker{Owner: owner, Policy: string(policy)}); err != nil {
			return err
		}
		prefix.DeletionPolicy = policy
		return nil
	})
}

// retainMarker records a change to Retain before the clean-up waits for anything, since the finalizer may be
// stripped meanwhile. A failure holds up no other step: retainPrefix tries again, and reports it.
func (p *pass) retainMarker(ctx context.Context) error {
	spec := p.db.Spec.Backup
	if spec == nil || spec.DeletionPolicy == v1alpha1.Delete || !storage.HasPrefix(p.db) || p.db.Status.Backup.DeletionPolicy == spec.DeletionPolicy {
		return nil
	}
	if err := p.atPrefix(ctx, func(*storage.Store, string) error { return p.writeMarker(ctx) }); err != nil {
		log.FromContext(ctx).Info("the marker does not say Retain yet", "cause", err.Error())
	}
	return nil
}
