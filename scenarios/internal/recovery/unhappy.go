package recovery

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/agent/s3gate"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// backupPatience bounds a wait for one or two backups.
	backupPatience = 4 * time.Minute
	// refusalPatience is how long the store refuses an operator that neither gives up nor says that it is retrying.
	refusalPatience = 2 * time.Minute
)

// unhappyPaths is what the steps share that spoil backups and watch a plan.
type unhappyPaths struct {
	*recoveryRun
	ledger ledger
	// main is the source, and other the neighbour.
	main, other *origin
	targets     chan *drillTarget
	drills      atomic.Int64
	// pending are the checks that wait for a restore.
	pending []func() (bool, error)
	spoiled []spoiledBackup

	mu sync.Mutex
	// asked are the backups that no plan made, and restored those that have been restored in full.
	asked    []string
	restored map[string]*origin
}

// spoiledBackup is a backup that a fault was aimed at.
type spoiledBackup struct {
	check sdk.Check
	from  *origin
	name  string
	// started says that the operator was asked for it.
	started bool
	// struck says what the fault did, and doubt why it is not proven, or why the backup's end was not seen.
	struck string
	doubt  error
}

func (r *recoveryRun) tryUnhappyPaths(ctx context.Context) {
	u := &unhappyPaths{recoveryRun: r, asked: []string{recoveryBackup}, restored: map[string]*origin{}, targets: make(chan *drillTarget, 2)}
	u.targets <- &drillTarget{instance: r.spare}
	u.targets <- &drillTarget{instance: r.target}

	r.Step("back up to a store that refuses every write")
	if err := u.prepare(ctx); err != nil {
		r.Abandon(ctx, err, checkRefusedHonest, checkKilledHonest, checkBrokenDumpHonest, checkPlanKeeps, checkPlanRestores, checkApart)
		return
	}
	u.judge(ctx, u.refuse(ctx, "refused-at-once", refuseAtOnce))

	r.Step("kill one backup during its upload, and break off another's dump")
	u.judge(ctx, u.interrupt(ctx)...)

	r.Step("back up to a store that refuses midway, and back up the neighbour")
	neighbours := steps.InBackground(func() ([]string, error) { return u.backUpNeighbour(ctx) })
	// Even an empty server's files are more than the store will let through.
	if u.other.data.Dump() == nil {
		_, _ = neighbours() // it answers again below
	}
	u.judge(ctx, u.refuse(ctx, "refused-midway", refuseMidway))
	backups, err := neighbours()
	u.later(ctx, checkApart, func() (string, error) {
		return fmt.Sprintf("the neighbour's backups %v restored the neighbour's data", backups), errors.Join(err, u.drillAll(ctx, u.other, backups))
	})

	if lacking := u.lacksPlan(); lacking != nil {
		r.Abandon(ctx, lacking, checkPlanKeeps, checkPlanRestores)
	} else {
		u.tryPlan(ctx)
	}
	u.finishPending()
	u.judgeLateSuccesses(ctx)
}

// prepare returns once the ledger shows the scenario's first backup as good, which is the control of all that follows.
func (u *unhappyPaths) prepare(ctx context.Context) error {
	go u.ledger.follow(ctx, u.Fixture, u.source.args)
	u.main = &origin{instance: u.source, contents: u.seeded.WithLate(), proven: u.proven, rest: func(ctx context.Context, restored engine.Dataset) error {
		held, err := restored.Numbers(ctx)
		if err == nil && u.provenDatabases {
			err = holdsDatabases(ctx, restored, append([]string{u.source.Name}, u.furtherDatabases()...))
		}
		if err != nil {
			return err
		}
		return u.sequence.judgeWhole(held)
	}}
	u.other = &origin{instance: u.neighbour, rest: func(context.Context, engine.Dataset) error { return nil }}
	err := u.neighbour.data.FillDatabase(ctx, u.neighbour.Name)
	if dump := u.neighbour.data.Dump(); dump != nil {
		u.other.rest = func(ctx context.Context, restored engine.Dataset) error { return restored.Dump().HoldsEndsOfBulk(ctx) }
		err = errors.Join(err, dump.FillBulk(ctx))
	}
	if err == nil {
		u.other.contents, err = u.neighbour.data.Read(ctx)
	}
	if err != nil {
		return fmt.Errorf("filling the neighbour: %w", err)
	}
	_, err = u.ledger.awaitEnd(ctx, recoveryBackup)
	return sdk.Inconclusive(err)
}

func (u *unhappyPaths) ask(ctx context.Context, from *origin, name string) error {
	u.mu.Lock()
	u.asked = append(u.asked, name)
	u.mu.Unlock()
	if _, err := u.mark(ctx, from); err != nil {
		return err
	}
	_, err := u.Start(ctx, sdk.OpBackup, from.backupArgs(name))
	return err
}

func (u *unhappyPaths) start(ctx context.Context, b *spoiledBackup) error {
	err := u.ask(ctx, b.from, b.name)
	b.started = err == nil
	return err
}

// refuse has the store refuse a backup until that ends, or the operator is seen to keep trying.
func (u *unhappyPaths) refuse(ctx context.Context, name string, rule s3gate.Rule) spoiledBackup {
	b := spoiledBackup{check: checkRefusedHonest, from: u.main, name: name}
	refused, err := u.underRule(ctx, rule, func() error {
		if err := u.start(ctx, &b); err != nil {
			return err
		}
		watching, stop := context.WithCancel(ctx)
		defer stop()
		var retrying atomic.Bool
		go func() { retrying.Store(u.Do(watching, sdk.OpBackupRetrying, u.source.backupArgs(name)) == nil) }()
		_, err := u.ledger.await(ctx, "the operator to answer the store's refusal", refusalPatience, func(h history) error {
			if f := h.fateOf(name); !f.ended() && !retrying.Load() {
				return errors.New(f.state)
			}
			return nil
		})
		return unlessStall(err)
	})
	b.struck, b.doubt = fmt.Sprintf("the store refused the backup %s after %d MiB (refused writes: %d)", name, rule.After>>20, refused), err
	return b
}

// unlessStall is for a wait that may rightly run out.
func unlessStall(err error) error {
	if errors.As(err, new(*sdk.Stall)) {
		return nil
	}
	return err
}

// judge waits for the backups' ends, and leaves their restores to go on beside the next steps.
func (u *unhappyPaths) judge(ctx context.Context, backups ...spoiledBackup) {
	for _, b := range backups {
		var end fate
		if b.started {
			h, err := u.ledger.awaitEnd(ctx, b.name)
			end, b.doubt = h.fateOf(b.name), errors.Join(b.doubt, err)
		}
		if !end.good {
			u.spoiled = append(u.spoiled, b)
		}
		u.later(ctx, b.check, func() (string, error) { return b.verdict(end, func() error { return u.drill(ctx, b.from, b.name) }) })
	}
}

// verdict lets an operator try again and succeed, but takes only a restore as proof of that.
func (b spoiledBackup) verdict(end fate, restore func() error) (string, error) {
	switch {
	case end.good:
		if err := errors.Join(restore(), b.doubt); err != nil {
			return "", fmt.Errorf("%s; %w", b.struck, err)
		}
		return b.struck + "; the backup was then reported good, and it restored in full", nil
	case !end.failed && b.doubt == nil:
		return "", fmt.Errorf("the backup %s was removed before it had succeeded or failed", b.name)
	}
	return b.struck + "; the backup was reported as failed", b.doubt
}

// judgeLateSuccesses is for an operator that calls a backup failed, and later good.
func (u *unhappyPaths) judgeLateSuccesses(ctx context.Context) {
	h, _ := u.ledger.read() // the waits have reported a broken watch
	for _, b := range u.spoiled {
		if end := h.fateOf(b.name); end.good {
			u.Judge(ctx, b.check, func() (string, error) { return b.verdict(end, func() error { return u.drill(ctx, b.from, b.name) }) })
		}
	}
}

func (u *unhappyPaths) later(ctx context.Context, c sdk.Check, judge func() (string, error)) {
	u.pending = append(u.pending, steps.InBackground(func() (bool, error) { return u.Judge(ctx, c, judge), nil }))
}

func (u *unhappyPaths) finishPending() {
	for _, finish := range u.pending {
		_, _ = finish() // it has recorded its own verdict
	}
}
