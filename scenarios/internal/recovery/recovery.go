// Package recovery is the built-in scenario recovery.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/recovery/fence"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const recoveryBackup = "backup"

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "recovery",
		Summary:   "A backup taken during writes is restored, for MongoDB with clients locked out; a target that has data and a damaged backup must be refused",
		Needs:     []string{sdk.OpCreate, sdk.OpStore, sdk.OpBackup, sdk.OpRestore},
		Engines:   evidence.Engines(),
		NeedsData: true,
		Timeout:   30 * time.Minute,
		Run:       run,
	}.With(
		steps.MembersHealthy, checkIdentical, checkPointInTime, checkValidationKept, checkIndexesKept, checkCollectionsKept,
		checkSourceUnchanged, checkNonemptyRefused, checkDamagedRefused, checkCredentialsKept, fence.SessionsClosed, fence.Fenced,
		checkAllDatabases, checkRefusedHonest, checkKilledHonest, checkBrokenDumpHonest, checkPlanKeeps, checkPlanRestores, checkApart,
		checkRowsIdentical, checkSchemaKept, checkConstraintsKept, checkSequencesKept,
	)
}

// recoveryRun is what the steps of the scenario share.
type recoveryRun struct {
	*sdk.T
	bucket *sdk.Bucket
	// spare is the target of the restores that must be refused.
	source, target, spare *instance
	// neighbour shares the source's store. It and the gate are nil in suite 1.
	neighbour *instance
	gate      storeGate
	// seeded is the source before the backup, and sequence what was written to it meanwhile.
	seeded   engine.Contents
	sequence sequence
	accounts testAccounts
	// lateUnwritten is why the source may lack the record that follows the backup.
	lateUnwritten error
	// archive is the source's, or nil. With one, backupKeys are the objects that came during the first backup.
	archive    engine.Archive
	backupKeys []string
	// proven and provenDatabases are what the first restore kept.
	proven          []engine.Aspect
	provenDatabases bool
}

func run(ctx context.Context, t *sdk.T) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &recoveryRun{T: t}

	t.Step("start an S3 server and the databases")
	if healthy, err := r.setUp(ctx); !healthy {
		return err
	}

	t.Step("fill the source")
	watch := steps.InBackground(func() (*fence.Watch, error) { return r.watchFence(ctx), nil })
	if err := r.fill(ctx); err != nil {
		return err
	}

	// Whatever becomes of the backup and the restores, the source can be judged.
	defer t.Judge(ctx, checkSourceUnchanged, func() (string, error) { return r.compareSource(ctx) })

	t.Step("back up while writes go on and a password changes")
	if err := r.backUp(ctx); err != nil {
		t.Abandon(ctx, err, checkIdentical, checkRowsIdentical)
		return nil
	}

	t.Step("restore into an empty database, and try one that is not")
	fenced, _ := watch()
	judgeUsed := r.tryUsed(ctx)
	err := fenced.During(ctx, func() error { return t.Do(ctx, sdk.OpRestore, r.restoreArgs(r.target, "restore")) })
	if err == nil {
		err = r.reach(ctx, r.target, r.source)
	}
	if !r.creates() {
		t.Judge(ctx, checkNonemptyRefused, judgeUsed)
	}
	if err != nil {
		fenced.Record(ctx, err)
		t.Abandon(ctx, err, checkIdentical, checkRowsIdentical)
		return nil
	}

	t.Step("inspect the target, and try a damaged archive")
	damaged := steps.InBackground(func() (string, error) { return r.restoreDamaged(ctx) })
	r.checkRestored(ctx)
	t.Judge(ctx, checkDamagedRefused, damaged)
	if r.creates() {
		t.Judge(ctx, checkExistingKept(), judgeUsed)
	}

	t.Step("let the applications in")
	fenced.Record(ctx, fenced.Lift(ctx, func() error { return t.Do(ctx, sdk.OpInspect, r.restoreArgs(r.target, "restore")) }))
	r.checkAccounts(ctx)

	if r.unhappy() {
		r.tryUnhappyPaths(ctx)
	}
	return nil
}

// unhappy says whether the run's suite has the checks of spoiled backups and of the plan.
func (r *recoveryRun) unhappy() bool { return r.Makes(checkRefusedHonest) }

func (r *recoveryRun) setUp(ctx context.Context) (healthy bool, err error) {
	server, err := r.StartS3(ctx)
	if err != nil {
		return false, err
	}
	// The members start meanwhile, but nothing is awaited of the operator until the server works.
	r.source, r.target, r.spare = &instance{}, &instance{}, &instance{}
	sites := map[string]*instance{"source": r.source, "target": r.target, "spare": r.spare}
	store := server
	if r.unhappy() {
		if store, err = r.startGate(ctx, server); err != nil {
			return false, err
		}
		r.neighbour = &instance{}
		sites[neighbourName] = r.neighbour
	}
	for name, s := range sites {
		s.args = sdk.Args{Name: name, Members: 1, Store: store}
		if r.unhappy() && (s == r.source || s == r.target) {
			s.args.Members = 3
		}
		if s == r.target && r.creates() {
			delete(sites, name)
			continue
		}
		if _, err := r.Start(ctx, sdk.OpCreate, s.args); err != nil {
			return false, err
		}
	}
	if r.bucket, err = r.OpenBucket(ctx, server); err != nil {
		return false, err
	}
	if err := r.Do(ctx, sdk.OpStore, sdk.Args{Store: store}); err != nil {
		return false, sdk.Inconclusive(err)
	}
	for _, s := range sites {
		if s.Database, healthy = steps.CreateHealthy(ctx, r.T, s.args); !healthy {
			return false, nil
		}
		if err := s.connect(ctx); err != nil {
			return false, err
		}
	}
	if r.archive = engines.Of(r.source.Database).Archive(); r.archive == nil && r.replays() {
		return false, fmt.Errorf("the profile declares %s, but %s has no such archive", declaration.RestoreReplaysArchive, r.Engine())
	}
	return true, nil
}

func (r *recoveryRun) fill(ctx context.Context) (err error) {
	if err := errors.Join(r.source.data.Seed(ctx), r.sequence.open(ctx, r.source.data), r.prepareAccounts(ctx), r.fillFurtherDatabases(ctx)); err != nil {
		return err
	}
	r.seeded, err = r.source.data.Read(ctx)
	return err
}

func (r *recoveryRun) backUp(ctx context.Context) error {
	older, unlistedBefore := r.keys(ctx)
	done := make(chan struct{})
	writes := steps.InBackground(func() (struct{}, error) { return struct{}{}, r.sequence.write(ctx, r.source.data, done) })
	changes := steps.InBackground(func() (int, error) { return r.changePasswords(ctx, done) })
	err := r.Do(ctx, sdk.OpBackup, r.source.backupArgs(recoveryBackup))
	close(done)
	_, r.sequence.broken = writes()
	r.accounts.changes, r.accounts.broken = changes()
	r.lateUnwritten = r.source.data.WriteLate(ctx)
	if err = errors.Join(err, r.lateUnwritten); err == nil && r.replays() {
		err = r.archive.AwaitArchived(ctx)
	}
	keys, unlisted := r.keys(ctx)
	r.backupKeys = slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(older, key) })
	return errors.Join(err, unlistedBefore, unlisted)
}

// keys lists the bucket, if it may hold more than the backups that were asked for.
func (r *recoveryRun) keys(ctx context.Context) (keys []string, err error) {
	if r.archive == nil {
		return nil, nil
	}
	objects, err := r.bucket.List(ctx, "")
	for _, o := range objects {
		keys = append(keys, o.Key)
	}
	return keys, err
}

func (r *recoveryRun) watchFence(ctx context.Context) *fence.Watch {
	if r.creates() || !r.Makes(fence.Fenced) {
		return fence.None(r.T, fmt.Errorf("%w: there is no database to bind an application to", errors.ErrUnsupported))
	}
	// The target gets another client if a restore brings accounts.
	sets := func(ctx context.Context) ([]string, error) { return r.target.data.Sets(ctx) }
	return fence.Prepare(ctx, r.T, fence.Target{Database: r.target.Database, Args: r.target.args, Sets: sets})
}
