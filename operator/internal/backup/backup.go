package backup

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/storage"
)

type backups struct {
	*shared
	pacer outcome.Pacer
}

// backupPass is one reconcile of one backup.
type backupPass struct {
	task
	backup *v1alpha1.MongoDBBackup
}

// Reconcile implements reconcile.Reconciler.
func (r *backups) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	b := &v1alpha1.MongoDBBackup{}
	p := &backupPass{task{shared: r.shared, kind: job.Backup, obj: b, status: &b.Status.Progress}, b}
	result, err := p.reconcile(ctx, req.NamespacedName, &r.pacer, p)
	if err != nil {
		return result, err
	}
	if err := r.markOrphaned(ctx, b); err != nil {
		return r.pacer.Result(req.NamespacedName, err, 0)
	}
	return result, nil
}

func (p *backupPass) converge(ctx context.Context) error {
	if err := p.pinDatabase(); err != nil {
		return err
	}
	pod, err := p.currentJob(ctx)
	switch failure, final := p.lastFailure(pod); {
	case err != nil:
		return err
	case pod != nil && p.db != nil && p.db.Fenced():
		return p.abandon(ctx, "RestoreBegan", "a restore into the database began during the backup")
	case succeeded(pod):
		return p.complete(ctx)
	case p.db == nil:
		return p.abandon(ctx, reasonDatabaseGone, fmt.Sprintf("database %s was deleted before the backup was done", p.backup.Spec.Database))
	case active(pod):
		return awaitJob(pod)
	case final:
		return p.abandon(ctx, failure.Reason, failure.Message)
	}
	return p.start(ctx, pod)
}

// start gives each attempt a folder of its own, where a lost job that still runs can spoil nothing.
func (p *backupPass) start(ctx context.Context, previous *corev1.Pod) error {
	if err := p.awaitSource(); err != nil {
		return err
	}
	if err := p.discard(ctx); err != nil {
		return err
	}
	source, err := p.stores.OwnerOf(ctx, p.db)
	if err != nil {
		return err
	}
	prefix := p.db.Status.Backup.Location
	return p.stores.At(ctx, prefix, func(store *storage.Store) error {
		// Marking it again proves the key before a job is spent on it, and leaves no archive untraceable.
		if err := store.Mark(ctx, prefix.Path, backupstore.Marker{Owner: source, Policy: string(p.db.Spec.Backup.DeletionPolicy)}); err != nil {
			return err
		}
		// If the policy has changed meanwhile, the next pass puts the marker right.
		if err := p.guard.Confirm(ctx, p.db); err != nil {
			return err
		}
		return p.startJob(ctx, previous, store, storage.Manifest{Source: source, Database: p.db.Spec.Database}, func(attempt int32) v1alpha1.Location {
			folder := prefix
			folder.Path += fmt.Sprintf("%s-%s-%d/", p.backup.Name, p.backup.UID, attempt)
			return folder
		})
	})
}

func (p *backupPass) awaitSource() error {
	if p.db.Fenced() {
		return outcome.Wait(reasonFenced, "waiting for the restore %s into database %s to be inspected", p.db.Status.Fence.Restore, p.db.Name)
	}
	if prefix := p.db.Status.Backup; prefix != nil && prefix.DeletionPolicy == p.db.Spec.Backup.DeletionPolicy {
		return p.awaitAvailable()
	}
	if stalled := meta.FindStatusCondition(p.db.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return outcome.Stall(stalled.Reason, "database %s has no prefix in its store: %s", p.db.Name, stalled.Message)
	}
	return outcome.Wait("DatabaseNotReady", "waiting for database %s to mark its prefix in the store", p.db.Name)
}

// complete takes the store's word for the backup, and not the job's.
func (p *backupPass) complete(ctx context.Context) error {
	if err := p.stopJobs(ctx); err != nil {
		return err
	}
	m, err := p.describe(ctx, *p.status.Location)
	if lost(err) {
		return p.abandon(ctx, job.FailureOf(err).Reason, err.Error())
	} else if err != nil {
		return err
	}
	p.status.Phase, p.status.SHA256, p.status.CompletedAt = v1alpha1.Completed, m.SHA256, new(metav1.NewTime(p.now()))
	p.backup.Status.Bytes, p.backup.Status.PointInTime = m.Bytes, new(metav1.NewTime(m.PointInTime))
	p.announce(ctx, p.backup, "Completed", fmt.Sprintf("stored %d bytes in %s", m.Bytes, p.status.Location.Path))
	return nil
}

func (p *backupPass) abandon(ctx context.Context, reason, message string) error {
	if err := p.discard(ctx); err != nil {
		return err
	}
	return p.fail(ctx, reason, "%s", message)
}

// discard ends the latest attempt, and deletes all that it has stored.
func (p *backupPass) discard(ctx context.Context) error {
	folder := p.status.Location
	if err := p.stopJobs(ctx); err != nil || folder == nil {
		return err
	}
	// A tool that restores Kubernetes objects can give it the status of an earlier backup, which may have completed since.
	if !strings.Contains(folder.Path, string(p.backup.UID)) {
		p.status.Location = nil
		return nil
	}
	return p.stores.At(ctx, *folder, func(store *storage.Store) error {
		// An old copy of the resource could call for the purge of a backup that has completed since.
		if err := p.guard.Unchanged(ctx, p.backup); err != nil {
			return err
		}
		if err := store.Purge(ctx, folder.Path); err != nil {
			return err
		}
		p.status.Location = nil
		return nil
	})
}

func (p *backupPass) cleanUp(ctx context.Context) error {
	if p.status.Phase != v1alpha1.Completed {
		return p.discard(ctx)
	}
	if p.backup.Annotations[v1alpha1.PurgeAnnotation] != "true" && (p.db == nil || p.db.Spec.Backup.DeletionPolicy != v1alpha1.Delete) {
		return nil
	}
	var list v1alpha1.MongoDBRestoreList
	if err := p.guard.Live.List(ctx, &list, client.InNamespace(p.backup.Namespace)); err != nil {
		return err
	}
	for i := range list.Items {
		if r := &list.Items[i]; (r.Status.Phase == v1alpha1.Pending || r.Status.Phase == v1alpha1.Running) && ptr.Equal(r.Status.Location, p.status.Location) {
			return outcome.Wait("InUse", "waiting for the restore %s to finish with the archive", r.Name)
		}
	}
	return p.discard(ctx)
}
