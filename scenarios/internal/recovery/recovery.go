// Package recovery is the built-in scenario recovery.
package recovery

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	recoveryBackup = "backup"
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "recovery",
		Summary:   "A backup taken during writes is restored with clients locked out; a target that has data and a damaged backup must be refused",
		Needs:     []string{sdk.OpCreate, sdk.OpStore, sdk.OpBackup, sdk.OpRestore},
		NeedsData: true,
		Timeout:   30 * time.Minute,
		Run:       run,
	}.With(
		steps.MembersHealthy, checkIdentical, checkPointInTime, checkValidationKept, checkIndexesKept, checkCollectionsKept,
		checkSourceUnchanged, checkNonemptyRefused, checkDamagedRefused, checkCredentialsKept, checkSessionsClosed, checkFenced,
		checkAllDatabases, checkRefusedHonest, checkKilledHonest, checkBrokenDumpHonest, checkPlanKeeps, checkPlanRestores, checkApart,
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
	seeded   contents
	sequence sequence
	accounts testAccounts
	// lateUnwritten is why the source may lack the document that follows the backup.
	lateUnwritten error
	proven        proven
}

// instance is a database, with a client that has its administrator's account.
type instance struct {
	*sdk.Database
	args sdk.Args
	data *mongo.Database
}

func (s *instance) with(params map[string]string) sdk.Args {
	args := s.args
	args.Params = params
	return args
}

func (s *instance) backupArgs(name string) sdk.Args { return s.with(map[string]string{"backup": name}) }

// restoreArgs ask for the scenario's one backup to be loaded into s.
func (s *instance) restoreArgs(name string) sdk.Args {
	return s.with(map[string]string{"restore": name, "backup": recoveryBackup})
}

func run(ctx context.Context, t *sdk.T) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &recoveryRun{T: t}

	if r.unhappy() {
		t.Step("start an S3 server behind a gate, and four databases")
	} else {
		t.Step("start an S3 server and three databases")
	}
	if healthy, err := r.setUp(ctx); !healthy {
		return err
	}

	t.Step("fill the source")
	watch := steps.InBackground(func() (*fenceWatch, error) { return r.watchFence(ctx), nil })
	if err := r.fill(ctx); err != nil {
		return err
	}

	// Whatever becomes of the backup and the restores, the source can be judged.
	defer t.Judge(ctx, checkSourceUnchanged, func() (string, error) { return r.compareSource(ctx) })

	t.Step("back up while writes go on and a password changes")
	if err := r.backUp(ctx); err != nil {
		t.Abandon(ctx, err, checkIdentical)
		return nil
	}

	t.Step("restore into an empty database, and try one that is not")
	fence, _ := watch()
	intoUsed := r.restoreIntoUsed
	if t.Declares(declaration.RestoreInPlace) {
		intoUsed = r.restoreInPlace
	}
	nonempty := steps.InBackground(func() (string, error) { return intoUsed(ctx) })
	err := fence.during(ctx, func() error { return t.Do(ctx, sdk.OpRestore, r.target.restoreArgs("restore")) })
	if err == nil {
		err = r.adoptAccounts(ctx, r.target)
	}
	t.Judge(ctx, checkNonemptyRefused, nonempty)
	if err != nil {
		fence.record(ctx, err)
		t.Abandon(ctx, err, checkIdentical)
		return nil
	}

	t.Step("inspect the target, and try a damaged archive")
	damaged := steps.InBackground(func() (string, error) { return r.restoreDamaged(ctx) })
	r.checkRestored(ctx)
	t.Judge(ctx, checkDamagedRefused, damaged)

	t.Step("let the applications in")
	fence.record(ctx, fence.lift(ctx, func() error { return t.Do(ctx, sdk.OpInspect, r.target.restoreArgs("restore")) }))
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
	return true, nil
}

// connect opens data, for as long as ctx lasts.
func (s *instance) connect(ctx context.Context) error {
	c, err := mongo.Connect(s.Options(s.Admin).SetTimeout(sdk.Patience))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { mongoclient.Disconnect(context.WithoutCancel(ctx), c) })
	s.data = c.Database(s.Name)
	return nil
}

func (r *recoveryRun) restore(ctx context.Context, s *instance, name string) error {
	if err := r.Do(ctx, sdk.OpRestore, s.restoreArgs(name)); err != nil {
		return err
	}
	return r.adoptAccounts(ctx, s)
}

func (r *recoveryRun) fill(ctx context.Context) (err error) {
	if err := errors.Join(seedCollections(ctx, r.source.data), r.sequence.open(ctx, r.source.data), r.prepareAccounts(ctx), r.fillFurtherDatabases(ctx)); err != nil {
		return err
	}
	r.seeded, err = readContents(ctx, r.source.data)
	return err
}

func (r *recoveryRun) backUp(ctx context.Context) error {
	done := make(chan struct{})
	writes := steps.InBackground(func() (struct{}, error) { return struct{}{}, r.sequence.write(ctx, r.source.data, done) })
	changes := steps.InBackground(func() (int, error) { return r.changePasswords(ctx, done) })
	err := r.Do(ctx, sdk.OpBackup, r.source.backupArgs(recoveryBackup))
	close(done)
	_, r.sequence.broken = writes()
	r.accounts.changes, r.accounts.broken = changes()
	_, r.lateUnwritten = r.source.data.Collection(typesCollection).InsertOne(ctx, lateDocument)
	return errors.Join(err, r.lateUnwritten)
}

func (r *recoveryRun) checkRestored(ctx context.Context) {
	restored, unread := readContents(ctx, r.target.data)
	compare := func(c sdk.Check, judge func(want, got contents) (string, error)) bool {
		return r.Judge(ctx, c, func() (string, error) {
			if unread != nil {
				return "", unread
			}
			return judge(r.seeded, restored)
		})
	}
	compare(checkIdentical, judgeDocuments)
	r.proven.indexes = compare(checkIndexesKept, judgeIndexes)
	collections := compare(checkCollectionsKept, judgeCollections)
	validation := compare(checkValidationKept, func(want, got contents) (string, error) {
		invalid, valid := tryValidator(ctx, r.target.data)
		return judgeValidation(want, got, invalid, valid)
	})
	r.proven.options = collections && validation
	r.proven.databases = r.Judge(ctx, checkAllDatabases, func() (string, error) { return r.compareDatabases(ctx) })
	r.Judge(ctx, checkPointInTime, func() (string, error) {
		held, err := readSequence(ctx, r.target.data)
		if err != nil {
			return "", err
		}
		observed, err := r.sequence.judgePrefix(held)
		stamp, unread := readStamp(ctx, r.target.data)
		if unread != nil {
			return "", errors.Join(err, unread)
		}
		return observed, errors.Join(err, judgeStamp(held, stamp))
	})
}

func (r *recoveryRun) compareSource(ctx context.Context) (string, error) {
	now, err := readContents(ctx, r.source.data)
	if err = errors.Join(err, r.lateUnwritten); err != nil {
		return "", err
	}
	held, err := readSequence(ctx, r.source.data)
	if err != nil {
		return "", err
	}
	served := mongoclient.Attempt(ctx, r.source.Options(r.source.Application), r.source.Name, mongoclient.ReadAny)
	return "its collections, options, indexes and documents are as written, and its application account reads them",
		errors.Join(judgeUnchanged(r.seeded.withLateDocument(), now), r.sequence.judgeWhole(held), judgeServed(served))
}
