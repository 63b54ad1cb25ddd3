package backup

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/job"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/storage"
)

// The reasons of waits that only an event can end, and that so need no polling.
const (
	reasonRunning       = "Running"
	reasonInspection    = "AwaitingInspection"
	reasonNoDatabase    = "DatabaseNotFound"
	reasonFenced        = "Fenced"
	reasonDatabaseGone  = "DatabaseGone"
	reasonSuspended     = "Suspended"
	reasonBadSchedule   = "ScheduleInvalid"
	reasonBackupTrouble = "BackupStalled"
)

// task is one reconcile of a backup or a restore.
type task struct {
	*shared
	kind job.Kind
	obj  client.Object
	// status points into obj.
	status *v1alpha1.Progress
	// db is nil when the database is not there yet, or is gone.
	db   *v1alpha1.MongoDB
	conn server
}

// steps are what backups and restores do differently.
type steps interface {
	// converge takes the next step of one that is not final.
	converge(ctx context.Context) error
	// cleanUp comes when it has been deleted and its jobs are gone.
	cleanUp(ctx context.Context) error
}

// reconcile is safe to interrupt after any write.
func (t *task) reconcile(ctx context.Context, key client.ObjectKey, pacer *outcome.Pacer, own steps) (reconcile.Result, error) {
	if err := t.read(ctx, key); err != nil {
		return reconcile.Result{}, err
	}
	deleted := !t.obj.GetDeletionTimestamp().IsZero()
	if t.obj.GetUID() == "" || !deleted && t.status.Phase.Final() || deleted && !controllerutil.ContainsFinalizer(t.obj, v1alpha1.Finalizer) {
		return pacer.Result(key, nil, 0)
	}
	var err error
	if t.db, err = t.findDatabase(ctx, t.obj, t.status.DatabaseUID); err != nil {
		return reconcile.Result{}, err
	}
	defer t.disconnect()
	if !deleted {
		if err := control.EditFinalizers(ctx, t.guard.Client, t.obj, controllerutil.AddFinalizer); err != nil {
			return pacer.Result(key, err, 0)
		}
		return pacer.Result(key, t.report(ctx, own.converge), time.Hour)
	}
	if err = t.removeJobs(ctx); err == nil {
		err = own.cleanUp(ctx)
	}
	if err != nil {
		return pacer.Result(key, t.report(ctx, func(context.Context) error { return err }), 0)
	}
	return pacer.Result(key, client.IgnoreNotFound(control.EditFinalizers(ctx, t.guard.Client, t.obj, controllerutil.RemoveFinalizer)), 0)
}

// report records how step ended, and returns what should decide the requeue.
func (t *task) report(ctx context.Context, step func(context.Context) error) error {
	before := t.obj.DeepCopyObject().(client.Object)
	if t.status.Phase == "" {
		t.status.Phase = v1alpha1.Pending
	}
	err := step(ctx)
	t.status.ObservedGeneration = t.obj.GetGeneration()
	err = control.Report(ctx, t.guard.Client, t.events, t.obj, before, t.obj, &t.status.Conditions, err)
	if endsWithEvent(err) {
		return nil
	}
	return err
}

func endsWithEvent(err error) bool {
	if pending, ok := errors.AsType[*outcome.Pending](err); ok {
		switch pending.Reason {
		case reasonRunning, reasonInspection, reasonNoDatabase, reasonFenced, reasonDatabaseGone, reasonSuspended, reasonBadSchedule, reasonBackupTrouble:
			return true
		}
	}
	return false
}

// fail ends the task for good. Its jobs' pods stay, for their logs.
func (t *task) fail(ctx context.Context, reason, format string, args ...any) error {
	if err := t.stopJobs(ctx); err != nil {
		return err
	}
	t.status.Phase = v1alpha1.Failed
	return outcome.Stall(reason, format, args...)
}

// pinDatabase returns nil once the database can be worked on, or is known to be gone.
func (t *task) pinDatabase() error {
	switch {
	case t.db == nil && t.status.DatabaseUID == "":
		return outcome.Wait(reasonNoDatabase, "waiting for a MongoDB named %s", databaseOf(t.obj))
	case t.db == nil:
		return nil
	}
	t.status.DatabaseUID = string(t.db.UID)
	if t.db.Spec.Backup == nil {
		return outcome.Stall("NoStore", "database %s has no spec.backup", t.db.Name)
	}
	return nil
}

func (t *task) awaitAvailable() error {
	if t.db.Status.AccountsVersion == "" || !meta.IsStatusConditionTrue(t.db.Status.Conditions, v1alpha1.ConditionAvailable) {
		return outcome.Wait("DatabaseNotReady", "waiting for database %s to be available", t.db.Name)
	}
	return nil
}

// lost reports whether an archive is missing or damaged, which no waiting mends.
func lost(err error) bool {
	return errors.Is(err, storage.ErrMissing) || errors.Is(err, storage.ErrDamaged)
}

func (s *shared) describe(ctx context.Context, at v1alpha1.Location) (m storage.Manifest, err error) {
	err = s.stores.At(ctx, at, func(store *storage.Store) (err error) {
		m, err = store.Describe(ctx, at.Path)
		return err
	})
	return m, err
}
