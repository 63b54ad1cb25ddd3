package backup

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/storage"
)

type restores struct {
	*shared
	pacer outcome.Pacer
}

// restorePass is one reconcile of one restore.
type restorePass struct {
	task
	restore *v1alpha1.MongoDBRestore
}

// Reconcile implements reconcile.Reconciler.
func (r *restores) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	restore := &v1alpha1.MongoDBRestore{}
	p := &restorePass{task{shared: r.shared, kind: job.Restore, obj: restore, status: &restore.Status}, restore}
	return p.reconcile(ctx, req.NamespacedName, &r.pacer, p)
}

// cleanUp leaves the fence where it is: deleting a restore must not open what it has half loaded.
func (p *restorePass) cleanUp(context.Context) error { return nil }

func (p *restorePass) converge(ctx context.Context) error {
	if err := p.pinDatabase(); err != nil {
		return err
	}
	pod, err := p.currentJob(ctx)
	switch failure, final := p.lastFailure(pod); {
	case err != nil:
		return err
	case p.db == nil:
		return p.fail(ctx, reasonDatabaseGone, "database %s was deleted before the restore was done", p.restore.Spec.Database)
	case p.status.Phase == v1alpha1.AwaitingInspection:
		return p.awaitInspection(ctx)
	case p.status.Phase == v1alpha1.Running && !p.holdsFence():
		return p.fail(ctx, "FenceLost", "status.fence of database %s was changed during the restore; do not trust what it holds", p.db.Name)
	case succeeded(pod):
		return p.loaded(ctx)
	case active(pod):
		return awaitJob(pod)
	case final:
		return p.refuse(ctx, failure.Reason, failure.Message)
	}
	return p.start(ctx, pod)
}

// refuse fails the restore, and says what that leaves.
func (p *restorePass) refuse(ctx context.Context, reason, message string) error {
	if p.holdsFence() {
		message += fmt.Sprintf("; database %s stays shut to applications until another restore succeeds and is inspected", p.db.Name)
	}
	return p.fail(ctx, reason, "%s", message)
}

// start checks all that it can before the fence goes up, so that a mistake costs no outage.
func (p *restorePass) start(ctx context.Context, previous *corev1.Pod) error {
	if err := p.stopJobs(ctx); err != nil {
		return err
	}
	if p.status.Location == nil {
		if err := p.locate(ctx); err != nil {
			return err
		}
	}
	folder := *p.status.Location
	return p.stores.At(ctx, folder, func(store *storage.Store) error {
		m, err := store.Describe(ctx, folder.Path)
		if lost(err) {
			return p.refuse(ctx, job.FailureOf(err).Reason, err.Error())
		} else if err != nil {
			return err
		}
		if reason, message := whyNotRestorable(m, p.status.SHA256, p.db, store.RestoreAcrossNamespaces); reason != "" {
			return p.refuse(ctx, reason, message)
		}
		p.status.SHA256 = m.SHA256
		if err := p.awaitAvailable(); err != nil {
			return err
		}
		if err := p.secureTarget(ctx); err != nil {
			return err
		}
		return p.startJob(ctx, previous, store, m, func(int32) v1alpha1.Location { return folder })
	})
}

// locate records where the archive is, after which its MongoDBBackup may go.
func (p *restorePass) locate(ctx context.Context) error {
	from := p.restore.Spec.From
	if from.Path != "" {
		name := cmp.Or(from.Store, p.db.Spec.Backup.Store)
		return p.stores.Use(ctx, name, func(store *storage.Store) error {
			p.status.Location = &v1alpha1.Location{Store: name, Bucket: store.Bucket, Path: from.Path}
			return nil
		})
	}
	b := &v1alpha1.MongoDBBackup{}
	switch err := p.guard.Live.Get(ctx, client.ObjectKey{Namespace: p.restore.Namespace, Name: from.Backup}, b); {
	case apierrors.IsNotFound(err):
		return outcome.Stall("BackupNotFound", "there is no MongoDBBackup named %s", from.Backup)
	case err != nil:
		return err
	case b.Status.Phase == v1alpha1.Failed:
		return p.refuse(ctx, "BackupFailed", fmt.Sprintf("the backup %s has failed", b.Name))
	case b.Status.Phase != v1alpha1.Completed:
		return outcome.Wait("BackupNotReady", "waiting for the backup %s to complete", b.Name)
	case b.Status.Location == nil:
		return p.refuse(ctx, job.ReasonArchiveMissing, fmt.Sprintf("the backup %s has been purged", b.Name))
	}
	p.status.Location, p.status.SHA256 = b.Status.Location, b.Status.SHA256
	return nil
}

// whyNotRestorable says why an archive must not be loaded into db, or nothing. recorded is the hash that
// Kubernetes has for it, if it has one.
func whyNotRestorable(m storage.Manifest, recorded string, db *v1alpha1.MongoDB, acrossNamespaces bool) (reason, message string) {
	switch {
	case m.Source.Namespace != db.Namespace && !acrossNamespaces:
		return "OtherNamespace", "the backup was taken in another namespace, and its store does not set restoreAcrossNamespaces"
	case recorded != "" && m.SHA256 != recorded:
		return job.ReasonArchiveDamaged, fmt.Sprintf("the manifest gives the SHA-256 %s, but the backup had %s", m.SHA256, recorded)
	case m.Source.UID == string(db.UID):
		return "SameDatabase", "a backup cannot be loaded into its own source; make a new MongoDB for it"
	case m.Database != db.Spec.Database:
		return "DatabaseDiffers", fmt.Sprintf("the source's spec.database was %s, and the target's is %s; make a target with the same", m.Database, db.Spec.Database)
	}
	return "", ""
}

func (p *restorePass) loaded(ctx context.Context) error {
	if err := p.stopJobs(ctx); err != nil {
		return err
	}
	p.status.Phase, p.status.CompletedAt = v1alpha1.AwaitingInspection, new(metav1.NewTime(p.now()))
	p.announce(ctx, p.restore, "Loaded", "loaded "+p.status.Location.Path)
	return p.askForInspection()
}

func (p *restorePass) askForInspection() error {
	return outcome.Wait(reasonInspection, "the backup is loaded; look at database %s, then set spec.inspected to let applications in", p.db.Name)
}

func (p *restorePass) awaitInspection(ctx context.Context) error {
	if !p.restore.Spec.Inspected {
		return p.askForInspection()
	}
	if err := p.liftFence(ctx); err != nil {
		return err
	}
	p.status.Phase = v1alpha1.Completed
	return nil
}
