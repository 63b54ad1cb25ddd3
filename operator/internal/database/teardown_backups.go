package database

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/storage"
)

// settleBackups deals with what garbage collection cannot reach. The prefix comes last, when no job can write to it.
func (p *pass) settleBackups(ctx context.Context) error {
	switch {
	case p.db.Spec.Backup == nil:
		return nil
	case p.db.Spec.Backup.DeletionPolicy == v1alpha1.Delete:
		return run(ctx, p.awaitRestores, p.deleteBackups, p.purgePrefix)
	default:
		return run(ctx, p.awaitBackups, p.retainPrefix)
	}
}

// awaitRestores lets those finish that have begun on one of the archives. Only the cache can
// show other namespaces, which the operator may have no right to list.
func (p *pass) awaitRestores(ctx context.Context) error {
	if !storage.HasPrefix(p.db) {
		return nil
	}
	var here, watched v1alpha1.MongoDBRestoreList
	if err := errors.Join(p.live.List(ctx, &here, client.InNamespace(p.db.Namespace)), p.client.List(ctx, &watched)); err != nil {
		return err
	}
	for _, r := range slices.Concat(here.Items, watched.Items) {
		loading := r.DeletionTimestamp.IsZero() && (r.Status.Phase == v1alpha1.Pending || r.Status.Phase == v1alpha1.Running)
		if loading && r.Status.Location != nil && strings.HasPrefix(r.Status.Location.Path, p.db.Status.Backup.Path) {
			return outcome.Wait("BackupInUse", "waiting for the restore %s/%s, which needs one of the backups, to load it or to be deleted", r.Namespace, r.Name)
		}
	}
	return nil
}

// ownBackups includes those that were asked for in the database's lifetime and are not yet tied
// to it. They hold nothing, but may be about to.
func (p *pass) ownBackups(ctx context.Context) ([]v1alpha1.MongoDBBackup, error) {
	var list v1alpha1.MongoDBBackupList
	err := p.live.List(ctx, &list, client.InNamespace(p.db.Namespace))
	return slices.DeleteFunc(list.Items, func(b v1alpha1.MongoDBBackup) bool {
		if b.Status.DatabaseUID != "" {
			return b.Status.DatabaseUID != string(p.db.UID)
		}
		return b.Spec.Database != p.db.Name || b.Labels[v1alpha1.PlanLabel] == "" && p.db.DeletionTimestamp.Before(&b.CreationTimestamp)
	}), err
}

func (p *pass) deleteBackups(ctx context.Context) error {
	backups, err := p.ownBackups(ctx)
	if err != nil {
		return err
	}
	var waiting error
	for i := range backups {
		b := &backups[i]
		if b.DeletionTimestamp.IsZero() {
			if err := p.guard.Confirm(ctx, p.db); err != nil {
				return err
			}
			if err := p.client.Delete(ctx, b, client.Preconditions{UID: new(b.UID), ResourceVersion: new(b.ResourceVersion)}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		if controllerutil.ContainsFinalizer(b, v1alpha1.Finalizer) {
			waiting = waitForBackup(b)
		}
	}
	return waiting
}

// awaitBackups waits for those that are unfinished to be given up, so that only whole ones are retained.
func (p *pass) awaitBackups(ctx context.Context) error {
	backups, err := p.ownBackups(ctx)
	if err != nil {
		return err
	}
	for i := range backups {
		switch b := &backups[i]; {
		case b.Status.DatabaseUID == "":
			// It would otherwise wait for a namesake, and back that up.
			if err := p.guard.Confirm(ctx, p.db); err != nil {
				return err
			}
			b.Status.DatabaseUID = string(p.db.UID)
			if err := p.client.Status().Update(ctx, b); client.IgnoreNotFound(err) != nil {
				return err
			}
		case b.Status.Attempt > 0 && !b.Status.Phase.Final() && controllerutil.ContainsFinalizer(b, v1alpha1.Finalizer):
			return waitForBackup(b)
		}
	}
	return nil
}

func waitForBackup(b *v1alpha1.MongoDBBackup) error {
	if stalled := meta.FindStatusCondition(b.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil && !b.Status.Phase.Final() {
		return outcome.Stall(stalled.Reason, "the backup %s cannot be cleaned up: %s", b.Name, stalled.Message)
	}
	return outcome.Wait("Deleting", "waiting for the backup %s to be cleaned up", b.Name)
}

func (p *pass) purgePrefix(ctx context.Context) error {
	return p.atPrefix(ctx, func(s *storage.Store, prefix string) error {
		return s.Purge(ctx, prefix)
	})
}

// retainPrefix holds the database for a store that is down only if the marker may still say Delete,
// which would have the backups taken for orphans.
func (p *pass) retainPrefix(ctx context.Context) error {
	err := p.atPrefix(ctx, func(s *storage.Store, prefix string) error {
		owner, err := p.stores.OwnerOf(ctx, p.db)
		if err != nil {
			return err
		}
		return s.Release(ctx, prefix, backupstore.Marker{Owner: owner, Policy: string(v1alpha1.Retain)})
	})
	if errors.As(err, new(*outcome.Pending)) && p.db.Status.Backup.DeletionPolicy == v1alpha1.Retain {
		p.events.Eventf(p.db, nil, corev1.EventTypeWarning, "PrefixLeft", "Delete", "left %s as it is: %.800s", p.db.Status.Backup.Path, err)
		return nil
	}
	return err
}

// atPrefix first makes a request with a short deadline, so that a store which is silent leaves time to say so.
func (p *pass) atPrefix(ctx context.Context, act func(s *storage.Store, prefix string) error) error {
	if !storage.HasPrefix(p.db) {
		return nil
	}
	at := p.db.Status.Backup.Location
	return p.stores.At(ctx, at, func(s *storage.Store) error {
		if err := s.Check(ctx); err != nil {
			return err
		}
		if err := p.guard.Confirm(ctx, p.db); err != nil {
			return err
		}
		return act(s, at.Path)
	})
}
