package scenarios

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/subject/declaration"
)

const (
	checkIdentical       = "recovery.bson-identical"
	checkPointInTime     = "recovery.point-in-time"
	checkValidationKept  = "recovery.validation-kept"
	checkIndexesKept     = "recovery.indexes-kept"
	checkCollectionsKept = "recovery.collections-kept"
	checkSourceUnchanged = "recovery.source-unchanged"
	checkNonemptyRefused = "recovery.nonempty-refused"
	checkDamagedRefused  = "recovery.damaged-refused"
	checkCredentialsKept = "recovery.credentials-kept"
	checkSessionsClosed  = "recovery.sessions-closed"
	checkFenced          = "recovery.fenced"

	recoveryBackup = "backup"
)

func recovery() Scenario {
	return Scenario{
		Name:    "recovery",
		Summary: "A backup under writes, restored behind a fence; a used target and a damaged archive are refused",
		Checks: []string{
			"members.healthy", checkIdentical, checkPointInTime, checkValidationKept, checkIndexesKept, checkCollectionsKept,
			checkSourceUnchanged, checkNonemptyRefused, checkDamagedRefused, checkCredentialsKept, checkSessionsClosed, checkFenced,
		},
		Needs:     []string{OpCreate, OpStore, OpBackup, OpRestore},
		NeedsData: true,
		Timeout:   15 * time.Minute,
		Run:       runRecovery,
	}
}

// recoveryRun is what the steps of the scenario share.
type recoveryRun struct {
	*T
	bucket *Bucket
	// spare is the target of the restores that must be refused.
	source, target, spare *site
	// seeded is the source before the backup, and ledger what was written to it meanwhile.
	seeded   contents
	ledger   ledger
	accounts accountTrial
	// lateUnwritten is why the source may lack the document that follows the backup.
	lateUnwritten error
}

// site is a database, with a client that has its administrator's account.
type site struct {
	*Database
	args Args
	data *mongo.Database
}

func (s *site) with(params map[string]string) Args {
	args := s.args
	args.Params = params
	return args
}

// restoreArgs ask for the scenario's one backup to be loaded into s.
func (s *site) restoreArgs(name string) Args {
	return s.with(map[string]string{"restore": name, "backup": recoveryBackup})
}

func runRecovery(ctx context.Context, t *T) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &recoveryRun{T: t}

	t.Step("start an S3 server and three databases")
	if healthy, err := r.setUp(ctx); !healthy {
		return err
	}

	t.Step("fill the source")
	watch := inBackground(func() (*fenceWatch, error) { return r.watchFence(ctx), nil })
	if err := r.fill(ctx); err != nil {
		return err
	}

	// Whatever becomes of the backup and the restores, the source can be judged.
	defer t.Check(ctx, checkSourceUnchanged, "the source has all that was written to it and nothing else, and still serves its application",
		func() (string, error) { return r.compareSource(ctx) })

	t.Step("back up while writes go on and a password changes")
	const identical = "the restored documents are byte for byte the source's, and a write made after the backup is absent"
	if err := r.backUp(ctx); err != nil {
		t.Check(ctx, checkIdentical, identical, func() (string, error) { return "", err })
		return nil
	}

	t.Step("restore into an empty database, and try one that is not")
	fence, _ := watch()
	expectUsed, intoUsed := "a restore into a database with data is refused for that reason, and the data is untouched and in service", r.restoreIntoUsed
	if t.Declares(declaration.RestoreInPlace) {
		expectUsed, intoUsed = "a restore into a database with data (declared: "+declaration.RestoreInPlace+") leaves the backup's data there, unmixed and in service", r.restoreInPlace
	}
	nonempty := inBackground(func() (string, error) { return intoUsed(ctx) })
	err := fence.during(ctx, func() error { return t.Do(ctx, OpRestore, r.target.restoreArgs("restore")) })
	if err == nil {
		err = r.adoptAccounts(ctx, r.target)
	}
	t.Check(ctx, checkNonemptyRefused, expectUsed, nonempty)
	if err != nil {
		fence.record(ctx, err)
		t.Check(ctx, checkIdentical, identical, func() (string, error) { return "", err })
		return nil
	}

	t.Step("inspect the target, and try a damaged archive")
	damaged := inBackground(func() (string, error) { return r.restoreDamaged(ctx) })
	r.checkRestored(ctx, identical)
	t.Check(ctx, checkDamagedRefused, "the same backup with one bit changed is refused as damaged, and applications get at nothing of it", damaged)

	t.Step("let the applications in")
	fence.record(ctx, fence.lift(ctx, func() error { return t.Do(ctx, OpInspect, r.target.restoreArgs("restore")) }))
	r.checkAccounts(ctx)
	return nil
}

func (r *recoveryRun) setUp(ctx context.Context) (healthy bool, err error) {
	store, err := r.StartS3(ctx)
	if err != nil {
		return false, err
	}
	// The members start meanwhile, but nothing is awaited of the operator until the server works.
	r.source, r.target, r.spare = &site{}, &site{}, &site{}
	sites := map[string]*site{"source": r.source, "target": r.target, "spare": r.spare}
	for name, s := range sites {
		s.args = Args{Name: name, Members: 1, Store: store}
		if _, err := r.Start(ctx, OpCreate, s.args); err != nil {
			return false, err
		}
	}
	if r.bucket, err = r.OpenBucket(ctx, store); err != nil {
		return false, err
	}
	if err := r.Do(ctx, OpStore, Args{Store: store}); err != nil {
		return false, notTheSubjects(err)
	}
	for _, s := range sites {
		if s.Database, healthy = createHealthy(ctx, r.T, s.args); !healthy {
			return false, nil
		}
		if err := s.connect(ctx); err != nil {
			return false, err
		}
	}
	return true, nil
}

// connect opens data, for as long as ctx lasts.
func (s *site) connect(ctx context.Context) error {
	c, err := mongo.Connect(s.Options(s.Admin).SetTimeout(patience))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { disconnect(context.WithoutCancel(ctx), c) })
	s.data = c.Database(s.Name)
	return nil
}

func (r *recoveryRun) restore(ctx context.Context, s *site, name string) error {
	if err := r.Do(ctx, OpRestore, s.restoreArgs(name)); err != nil {
		return err
	}
	return r.adoptAccounts(ctx, s)
}

func (r *recoveryRun) fill(ctx context.Context) (err error) {
	if err := errors.Join(seedCollections(ctx, r.source.data), r.ledger.open(ctx, r.source.data), r.prepareAccounts(ctx)); err != nil {
		return err
	}
	r.seeded, err = readContents(ctx, r.source.data)
	return err
}

func (r *recoveryRun) backUp(ctx context.Context) error {
	done := make(chan struct{})
	writes := inBackground(func() (struct{}, error) { return struct{}{}, r.ledger.write(ctx, r.source.data, done) })
	changes := inBackground(func() (int, error) { return r.changePasswords(ctx, done) })
	err := r.Do(ctx, OpBackup, r.source.with(map[string]string{"backup": recoveryBackup}))
	close(done)
	_, r.ledger.broken = writes()
	r.accounts.changes, r.accounts.broken = changes()
	_, r.lateUnwritten = r.source.data.Collection(typesCollection).InsertOne(ctx, lateDocument)
	return errors.Join(err, r.lateUnwritten)
}

func (r *recoveryRun) checkRestored(ctx context.Context, identical string) {
	restored, unread := readContents(ctx, r.target.data)
	compare := func(id, expected string, judge func(want, got contents) (string, error)) {
		r.Check(ctx, id, expected, func() (string, error) {
			if unread != nil {
				return "", unread
			}
			return judge(r.seeded, restored)
		})
	}
	compare(checkIdentical, identical, judgeDocuments)
	compare(checkIndexesKept, "unique, TTL, partial and hidden indexes have the options that they had", judgeIndexes)
	compare(checkCollectionsKept, "views, capped and time-series collections have the options and the content that they had", judgeCollections)
	compare(checkValidationKept, "an old document that breaks the validator survives, and the validator refuses a new one",
		func(want, got contents) (string, error) {
			invalid, valid := tryValidator(ctx, r.target.data)
			return judgeValidation(want, got, invalid, valid)
		})
	r.Check(ctx, checkPointInTime, "of the ordered writes to two collections, the target holds a prefix that ends during the backup", func() (string, error) {
		held, err := readLedger(ctx, r.target.data)
		if err != nil {
			return "", err
		}
		observed, err := r.ledger.judgePrefix(held)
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
	held, err := readLedger(ctx, r.source.data)
	if err != nil {
		return "", err
	}
	served := attempt(ctx, r.source.Options(r.source.Application), r.source.Name, readAny)
	return "its collections, options, indexes and documents are as written, and its application account reads them",
		errors.Join(judgeUnchanged(r.seeded.withLateDocument(), now), r.ledger.judgeWhole(held), judgeServed(served))
}
