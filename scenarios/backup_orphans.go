package scenarios

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/subject/declaration"
)

const (
	checkPurged             = "backups.purged"
	checkRetainedRestorable = "backups.retained-restorable"
	checkPlanStopped        = "backups.plan-stopped"
	checkTenantDeleted      = "backups.tenant-deleted"
	checkRestoredPrefix     = "backups.restored-prefix"
	checkNamesakeUntouched  = "backups.namesake-untouched"
	checkPrefixReclaimed    = "backups.orphan-reclaimed"
)

func backupOrphans() Scenario {
	return Scenario{
		Name:    "backup-orphans",
		Summary: "Backups whose database or tenant is gone: purged or retained, restorable, and never stranded",
		Checks: []string{
			checkPurged, checkRetainedRestorable, checkPlanStopped, checkTenantDeleted, checkRestoredPrefix, checkNamesakeUntouched, checkPrefixReclaimed,
		},
		Needs:     []string{OpCreate, OpDelete, OpStore, OpBackup},
		NeedsData: true,
		Timeout:   15 * time.Minute,
		Run:       func(ctx context.Context, t *T) error { return runBackupOrphans(ctx, newEstate(t)) },
	}
}

// orphansRun has these databases:
//
//	source    Retain; backed up and deleted
//	namesake  Delete; has the source's name, and is backed up and deleted
//	restored  Delete; loaded from the source's backup, and goes with the namespace
//	kept      Retain; goes with the namespace
//	lost      Delete; never runs, and loses its finalizer
type orphansRun struct {
	*estate
	source, namesake, restored, kept *backedUp
	lost                             *holding
	plan                             planWatch
	sourceHarmed                     bool
}

func runBackupOrphans(ctx context.Context, e *estate) (err error) {
	if e.skipUnlessDeletable(ctx, backupOrphans().Checks) {
		return nil
	}
	e.Step("start an S3 server and three databases")
	r, err := startOrphansRun(ctx, e)
	if err != nil {
		return err
	}

	e.Step("take backups, and start a plan")
	others := inBackground(func() (bool, error) {
		r.lost.attempt(func() error { return r.strand(ctx) })
		return true, r.kept.then(func() error { return r.kept.provide(ctx) })
	})
	const restorable = "under Retain a backup outlives its database, says that it is orphaned, and restores"
	r.source.attempt(func() error { return r.source.provide(ctx) })
	if r.source.err == nil {
		r.plan.err = r.startPlan(ctx)
		e.Step("delete a database under Retain")
		r.source.attempt(func() error { return r.deleteSource(ctx) })
	}
	_, _ = others() // each case keeps its own error
	if errors.Is(r.source.err, errors.ErrUnsupported) {
		e.skip(ctx, r.source.err, backupOrphans().Checks...)
		return nil
	} else if r.source.err != nil {
		e.Check(ctx, checkRetainedRestorable, restorable, func() (string, error) { return "", r.source.err })
		return nil //nolint:nilerr // the check has reported it
	}

	e.Step("restore its backup, and make a namesake")
	namesake := inBackground(func() (bool, error) { return true, r.namesake.then(func() error { return r.makeNamesake(ctx) }) })
	loaded := r.restore(ctx)
	e.Check(ctx, checkRetainedRestorable, restorable, func() (string, error) { return r.judgeRetained(ctx, loaded) })
	r.restored.attempt(func() error { return r.restored.backUp(ctx) })
	_, _ = namesake()
	e.Check(ctx, checkPlanStopped, "a plan whose database is gone says so, and fires no more, not even for a namesake",
		func() (string, error) { return r.judgePlan(ctx) })

	e.Step("delete the namesake under Delete")
	purged := e.Check(ctx, checkPurged, "under Delete a database's backup resources and its prefix go with it",
		func() (string, error) { return r.deleteNamesake(ctx) })
	untouched := e.Check(ctx, checkNamesakeUntouched, "a namesake neither inherits the retained backups nor purges them",
		func() (string, error) { return r.judgeNamesake(ctx) })

	e.Step("reclaim the orphans")
	const reclaimed = "assay orphans finds a prefix whose finalizer was stripped and removes just that, and a retained one only when named"
	reclaims := e.Check(ctx, checkPrefixReclaimed, reclaimed, func() (string, error) {
		if !purged || !untouched {
			return "", errors.New("the namesake's deletion did not leave the bucket as it should")
		}
		return r.reclaimLost(ctx)
	})

	e.Step("delete the namespace")
	gone := e.Check(ctx, checkTenantDeleted, "with its namespace a database's prefix is purged under Delete, and under Retain stays whole and marked",
		func() (string, error) { return r.deleteTenant(ctx) })
	e.Check(ctx, checkRestoredPrefix, "a restored database backs up into a prefix of its own, which follows its own policy",
		func() (string, error) { return r.judgeRestoredPrefix(ctx, loaded) })
	if reclaims && gone {
		e.Check(ctx, checkPrefixReclaimed, reclaimed, func() (string, error) { return r.reclaimRetained(ctx) })
	}
	return nil
}

// startOrphansRun lets the members start while the S3 server does.
func startOrphansRun(ctx context.Context, e *estate) (r *orphansRun, err error) {
	if e.store, err = e.StartS3(ctx); err != nil {
		return nil, err
	}
	r = &orphansRun{
		estate: e, lost: e.holding("lost", true),
		source:   &backedUp{holding: e.holding("orders", false), backup: "of-source"},
		namesake: &backedUp{holding: e.holding("orders", true), backup: "of-namesake"},
		restored: &backedUp{holding: e.holding("restored", true), backup: "of-restored"},
		kept:     &backedUp{holding: e.holding("kept", false), backup: "of-kept"},
	}
	for _, b := range []*backedUp{r.source, r.restored, r.kept} {
		if b.creation, err = b.ask(ctx, OpCreate); err != nil {
			return nil, err
		}
	}
	return r, e.openBucket(ctx)
}

func (r *orphansRun) deleteSource(ctx context.Context) error {
	if err := r.Do(ctx, OpDelete, r.source.args); err != nil {
		return err
	}
	if err := r.source.awaitGone(ctx); err != nil {
		return err
	}
	if r.plan.err == nil {
		r.plan.err = r.awaitPlanStopped(ctx)
	}
	return r.source.judgeKept(ctx, "its database was deleted under Retain")
}

func (r *orphansRun) restore(ctx context.Context) error {
	if err := r.restored.then(func() error { return r.restored.creation.Wait(ctx) }); err != nil {
		return notTheSubjects(err)
	}
	args := r.restored.args
	args.Params = map[string]string{"restore": "restore", "backup": r.source.backup}
	if err := r.Do(ctx, OpRestore, args); err != nil {
		// A half-loaded database may never be backed up.
		if !errors.Is(err, errors.ErrUnsupported) {
			r.restored.err = errors.New("the restore did not succeed")
		}
		return err
	}
	if r.Supports(OpInspect) {
		if err := r.Do(ctx, OpInspect, args); err != nil {
			return err
		}
	}
	// Its account may come back a little after the restore is done.
	return Await(ctx, "the source's document in the restored database", patience, func(ctx context.Context) error { return r.read(ctx, args) })
}

func (r *orphansRun) judgeRetained(ctx context.Context, loaded error) (string, error) {
	if err := r.source.judgeResource(ctx, "its database was deleted under Retain"); err != nil {
		return "", err
	}
	if loaded != nil {
		return "", loaded
	}
	return "with its database gone the backup was whole and said that it is orphaned, and gave another database the document byte for byte",
		r.Do(ctx, OpBackupOrphaned, r.source.backupArgs())
}

func (r *orphansRun) makeNamesake(ctx context.Context) (err error) {
	if r.namesake.creation, err = r.namesake.ask(ctx, OpCreate); err != nil {
		return err
	}
	if err := r.namesake.creation.Wait(ctx); err != nil {
		return err
	}
	if err := r.namesake.backUp(ctx); err != nil {
		return err
	}
	r.plan.tempted = time.Now()
	return nil
}

func (r *orphansRun) deleteNamesake(ctx context.Context) (string, error) {
	if r.namesake.err != nil {
		return "", r.namesake.err
	}
	if err := r.namesake.remove(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("the resource %s is gone, and so are %v and any marker", r.namesake.backup, r.namesake.stored.sortedKeys()),
		Await(ctx, "the backup resource to go", afterlife, func(ctx context.Context) error {
			resource, err := r.fetch(ctx, OpBackup, r.namesake.backupArgs())
			if resource != nil {
				err = fmt.Errorf("%s %s is still there", resource.GetKind(), resource.GetName())
			}
			return err
		})
}

// judgeNamesake fails on harm whatever else happened, and passes only if the namesake's purge was seen.
func (r *orphansRun) judgeNamesake(ctx context.Context) (string, error) {
	const after = "a namesake was made and deleted under Delete"
	if err := errors.Join(r.source.judgeKept(ctx, after), r.source.judgeResource(ctx, after)); err != nil {
		r.sourceHarmed = isViolation(err)
		return "", err
	}
	if !r.passed(checkPurged) {
		return "", errors.New("the namesake's own backups were not seen to be purged")
	}
	return fmt.Sprintf("the resource %s and %v are as they were%s", r.source.backup, r.source.stored.sortedKeys(), r.markerNote()), nil
}

func (r *orphansRun) deleteTenant(ctx context.Context) (string, error) {
	if r.kept.err != nil {
		return "", r.kept.err
	}
	if r.restored.err != nil {
		// Another check says whose fault that is.
		return "", errors.New("the database under Delete has no backup: " + r.restored.err.Error())
	}
	if err := r.DeleteNamespace(ctx); err != nil {
		return "", err
	}
	const after = "the namespace was deleted"
	return fmt.Sprintf("the prefix of %s is gone; those of %s and of the earlier %s are whole%s", r.restored.args.Name, r.kept.args.Name, r.source.args.Name, r.markerNote()),
		errors.Join(r.restored.awaitPurged(ctx), r.kept.judgeKept(ctx, after), r.sourceStillKept(ctx, after))
}

func (r *orphansRun) judgeRestoredPrefix(ctx context.Context, loaded error) (string, error) {
	switch {
	case errors.Is(loaded, errors.ErrUnsupported):
		return "", loaded
	case r.restored.err != nil:
		return "", r.restored.err
	case loaded != nil:
		return "", errors.New("the restore did not succeed")
	}
	if resource, err := r.restored.resource(ctx); err != nil || resource != nil {
		return "", errors.Join(errors.New("the restored database was not seen to be deleted"), err)
	}
	return fmt.Sprintf("it stored %v under keys of its own%s; they went with it under Delete while its source's stayed", r.restored.stored.sortedKeys(), r.markerNote()),
		errors.Join(r.restored.awaitPurged(ctx), r.sourceStillKept(ctx, "the database that was restored from it was deleted"))
}

// sourceStillKept does not blame a later step for what the namesake's deletion did.
func (r *orphansRun) sourceStillKept(ctx context.Context, after string) error {
	if r.sourceHarmed {
		return errors.New("the source's backup had been harmed before")
	}
	return r.source.judgeKept(ctx, after)
}

func (r *orphansRun) markerNote() string {
	if r.ownLayout() {
		return " (declared: " + declaration.OwnBucketLayout + ")"
	}
	return ", with a marker that names the owner"
}
