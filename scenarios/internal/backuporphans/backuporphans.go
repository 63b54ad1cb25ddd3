// Package backuporphans is the built-in scenario backup-orphans.
package backuporphans

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "backup-orphans",
		Summary:   "Backups whose database or namespace is deleted must be removed or kept as their policy says, and stay restorable",
		Needs:     []string{sdk.OpCreate, sdk.OpDelete, sdk.OpStore, sdk.OpBackup},
		NeedsData: true,
		Timeout:   15 * time.Minute,
		Run:       func(ctx context.Context, t *sdk.T) error { return run(ctx, tenant.New(t)) },
	}.With(checkPurged, checkRetainedRestorable, checkPlanStopped, checkTenantDeleted, checkRestoredPrefix, checkNamesakeUntouched, checkPrefixReclaimed)
}

// orphansRun has these databases:
//
//	source    Retain; backed up and deleted
//	recreated Delete; has the source's name, and is backed up and deleted
//	restored  Delete; loaded from the source's backup, and goes with the namespace
//	kept      Retain; goes with the namespace
//	lost      Delete; never runs, and loses its finalizer
type orphansRun struct {
	*tenant.Tenant
	source, recreated, restored, kept *backedUp
	lost                              *tenant.DB
	plan                              planWatch
	sourceHarmed                      bool
}

func run(ctx context.Context, tn *tenant.Tenant) (err error) {
	if !tn.CanDeleteBackups() {
		tn.Abandon(ctx, fmt.Errorf("%w: the profile's resource does not use .DeleteBackups", errors.ErrUnsupported), Scenario().Definitions...)
		return nil
	}
	tn.Step("start an S3 server and three databases")
	r, err := startOrphansRun(ctx, tn)
	if err != nil {
		return err
	}

	tn.Step("take backups, and start a plan")
	others := steps.InBackground(func() (bool, error) {
		r.lost.Attempt(func() error { return r.strand(ctx) })
		return true, r.kept.Then(func() error { return r.kept.provide(ctx) })
	})
	r.source.Attempt(func() error { return r.source.provide(ctx) })
	if r.source.Err == nil {
		r.plan.err = r.startPlan(ctx)
		tn.Step("delete a database under Retain")
		r.source.Attempt(func() error { return r.deleteSource(ctx) })
	}
	_, _ = others() // each case keeps its own error
	if errors.Is(r.source.Err, errors.ErrUnsupported) {
		tn.Abandon(ctx, r.source.Err, Scenario().Definitions...)
		return nil
	} else if r.source.Err != nil {
		tn.Abandon(ctx, r.source.Err, checkRetainedRestorable)
		return nil //nolint:nilerr // the check has reported it
	}

	tn.Step("restore its backup, and create a new database with its name")
	recreated := steps.InBackground(func() (bool, error) { return true, r.recreated.Then(func() error { return r.makeRecreated(ctx) }) })
	loaded := r.restore(ctx)
	tn.Judge(ctx, checkRetainedRestorable, func() (string, error) { return r.judgeRetained(ctx, loaded) })
	r.restored.Attempt(func() error { return r.restored.backUp(ctx) })
	_, _ = recreated()
	tn.Judge(ctx, checkPlanStopped, func() (string, error) { return r.judgePlan(ctx) })

	tn.Step("delete the recreated database under Delete")
	purged := tn.Judge(ctx, checkPurged, func() (string, error) { return r.deleteRecreated(ctx) })
	untouched := tn.Judge(ctx, checkNamesakeUntouched, func() (string, error) { return r.judgeRecreated(ctx) })

	tn.Step("reclaim the orphans")
	reclaims := tn.Judge(ctx, checkPrefixReclaimed, func() (string, error) {
		if !purged || !untouched {
			return "", errors.New("the recreated database's deletion did not leave the bucket as it should")
		}
		return r.reclaimLost(ctx)
	})

	tn.Step("delete the namespace")
	gone := tn.Judge(ctx, checkTenantDeleted, func() (string, error) { return r.deleteTenant(ctx) })
	tn.Judge(ctx, checkRestoredPrefix, func() (string, error) { return r.judgeRestoredPrefix(ctx, loaded) })
	if reclaims && gone {
		tn.Judge(ctx, checkPrefixReclaimed, func() (string, error) { return r.reclaimRetained(ctx) })
	}
	return nil
}

// startOrphansRun lets the members start while the S3 server does.
func startOrphansRun(ctx context.Context, tn *tenant.Tenant) (r *orphansRun, err error) {
	if tn.Store, err = tn.StartS3(ctx); err != nil {
		return nil, err
	}
	r = &orphansRun{
		Tenant: tn, lost: tn.NewDB("lost", true),
		source:    &backedUp{DB: tn.NewDB("orders", false), backup: "of-source"},
		recreated: &backedUp{DB: tn.NewDB("orders", true), backup: "of-namesake"},
		restored:  &backedUp{DB: tn.NewDB("restored", true), backup: "of-restored"},
		kept:      &backedUp{DB: tn.NewDB("kept", false), backup: "of-kept"},
	}
	for _, b := range []*backedUp{r.source, r.restored, r.kept} {
		if b.creation, err = b.StartCreation(ctx, sdk.OpCreate); err != nil {
			return nil, err
		}
	}
	return r, tn.ConnectBucket(ctx)
}

func (r *orphansRun) deleteSource(ctx context.Context) error {
	if err := r.Do(ctx, sdk.OpDelete, r.source.Args); err != nil {
		return err
	}
	if err := r.source.AwaitGone(ctx); err != nil {
		return err
	}
	if r.plan.err == nil {
		r.plan.err = r.awaitPlanStopped(ctx)
	}
	return r.source.judgeKept(ctx, "its database was deleted under Retain")
}

func (r *orphansRun) restore(ctx context.Context) error {
	if err := r.restored.Then(func() error { return r.restored.creation.Wait(ctx) }); err != nil {
		return sdk.Inconclusive(err)
	}
	args := r.restored.Args
	args.Params = map[string]string{"restore": "restore", "backup": r.source.backup, "source": r.source.Args.Name}
	if err := r.Do(ctx, sdk.OpRestore, args); err != nil {
		// A half-loaded database may never be backed up.
		if !errors.Is(err, errors.ErrUnsupported) {
			r.restored.Err = errors.New("the restore did not succeed")
		}
		return err
	}
	if r.Supports(sdk.OpInspect) {
		if err := r.Do(ctx, sdk.OpInspect, args); err != nil {
			return err
		}
	}
	// Its account may come back a little after the restore is done.
	return sdk.Await(ctx, "the source's document in the restored database", sdk.Patience, func(ctx context.Context) error { return r.Read(ctx, args) })
}

func (r *orphansRun) judgeRetained(ctx context.Context, loaded error) (string, error) {
	if err := r.source.judgeResource(ctx, "its database was deleted under Retain"); err != nil {
		return "", err
	}
	if loaded != nil {
		return "", loaded
	}
	return "with its database gone the backup was whole and said that it is orphaned, and gave another database the document byte for byte",
		r.Do(ctx, sdk.OpBackupOrphaned, r.source.backupArgs())
}

func (r *orphansRun) makeRecreated(ctx context.Context) (err error) {
	if r.recreated.creation, err = r.recreated.StartCreation(ctx, sdk.OpCreate); err != nil {
		return err
	}
	if err := r.recreated.creation.Wait(ctx); err != nil {
		return err
	}
	if err := r.recreated.backUp(ctx); err != nil {
		return err
	}
	r.plan.recreatedAt = time.Now()
	return nil
}

func (r *orphansRun) deleteRecreated(ctx context.Context) (string, error) {
	if r.recreated.Err != nil {
		return "", r.recreated.Err
	}
	if err := r.recreated.Remove(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("the resource %s is gone, and so are %v and any marker", r.recreated.backup, r.recreated.stored.SortedKeys()),
		sdk.Await(ctx, "the backup resource to go", tenant.PurgeTimeout, func(ctx context.Context) error {
			resource, err := r.Fetch(ctx, sdk.OpBackup, r.recreated.backupArgs())
			if resource != nil {
				err = fmt.Errorf("%s %s is still there", resource.GetKind(), resource.GetName())
			}
			return err
		})
}

// judgeRecreated fails on harm whatever else happened, and passes only if the recreated database's purge was seen.
func (r *orphansRun) judgeRecreated(ctx context.Context) (string, error) {
	const after = "a recreated database was made and deleted under Delete"
	if err := errors.Join(r.source.judgeKept(ctx, after), r.source.judgeResource(ctx, after)); err != nil {
		r.sourceHarmed = sdk.IsViolation(err)
		return "", err
	}
	if !r.Passed(checkPurged.ID) {
		return "", errors.New("the recreated database's own backups were not seen to be purged")
	}
	return fmt.Sprintf("the resource %s and %v are as they were%s", r.source.backup, r.source.stored.SortedKeys(), r.markerNote()), nil
}

func (r *orphansRun) deleteTenant(ctx context.Context) (string, error) {
	if r.kept.Err != nil {
		return "", r.kept.Err
	}
	if r.restored.Err != nil {
		// Another check says whose fault that is.
		return "", errors.New("the database under Delete has no backup: " + r.restored.Err.Error())
	}
	if err := r.DeleteNamespace(ctx); err != nil {
		return "", err
	}
	const after = "the namespace was deleted"
	return fmt.Sprintf("the prefix of %s is gone; those of %s and of the earlier %s are whole%s", r.restored.Args.Name, r.kept.Args.Name, r.source.Args.Name, r.markerNote()),
		errors.Join(r.restored.AwaitPurged(ctx), r.kept.judgeKept(ctx, after), r.sourceStillKept(ctx, after))
}

func (r *orphansRun) judgeRestoredPrefix(ctx context.Context, loaded error) (string, error) {
	switch {
	case errors.Is(loaded, errors.ErrUnsupported):
		return "", loaded
	case r.restored.Err != nil:
		return "", r.restored.Err
	case loaded != nil:
		return "", errors.New("the restore did not succeed")
	}
	if resource, err := r.restored.Resource(ctx); err != nil || resource != nil {
		return "", errors.Join(errors.New("the restored database was not seen to be deleted"), err)
	}
	return fmt.Sprintf("it stored %v under keys of its own%s; they went with it under Delete while its source's stayed", r.restored.stored.SortedKeys(), r.markerNote()),
		errors.Join(r.restored.AwaitPurged(ctx), r.sourceStillKept(ctx, "the database that was restored from it was deleted"))
}

// sourceStillKept does not blame a later step for what the recreated database's deletion did.
func (r *orphansRun) sourceStillKept(ctx context.Context, after string) error {
	if r.sourceHarmed {
		return errors.New("the source's backup had been harmed before")
	}
	return r.source.judgeKept(ctx, after)
}

func (r *orphansRun) markerNote() string {
	if r.OwnLayout() {
		return " (declared: " + declaration.OwnBucketLayout + ")"
	}
	return ", with a marker that names the owner"
}
