package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/assay/assay/scenarios/sdk"
)

const (
	planSeconds = 5
	planKeeps   = 2
)

// planArgs give both databases' plans the same name, by which an operator must not tell whose a backup is.
func (o *origin) planArgs(keep int) sdk.Args {
	return o.with(map[string]string{"plan": "often", "seconds": strconv.Itoa(planSeconds), "keep": strconv.Itoa(keep)})
}

func (u *unhappyPaths) lacksPlan() error {
	for _, operation := range []string{sdk.OpPlanKeeping, sdk.OpPlanSuspend} {
		if !u.Supports(operation) {
			return fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, operation)
		}
	}
	return nil
}

// plan is a running backup plan. Only one runs at a time, so its backups are all that are new and were not asked for.
type plan struct {
	*unhappyPaths
	of    *origin
	args  sdk.Args
	older []string
}

func (u *unhappyPaths) startPlan(ctx context.Context, of *origin, keep int) (*plan, error) {
	older, err := u.mark(ctx, of)
	if err != nil {
		return nil, err
	}
	h, _ := u.ledger.read() // the waits report a broken watch
	p := &plan{u, of, of.planArgs(keep), slices.Concat(older, h.names())}
	return p, u.Do(ctx, sdk.OpPlanKeeping, p.args)
}

func (p *plan) own(h history) history {
	p.mu.Lock()
	defer p.mu.Unlock()
	return h.without(slices.Concat(p.older, p.asked))
}

// awaitGood returns once the plan has made so many good backups in all.
func (p *plan) awaitGood(ctx context.Context, count int) error {
	_, err := p.ledger.await(ctx, fmt.Sprintf("the plan to have made %d good backups", count), backupPatience, func(h history) error {
		if h = p.own(h); len(h.where(isGood)) >= count {
			return nil
		}
		// Marks that keep changing tell the plan's backups from each other. One that fails only proves less.
		_, _ = p.mark(ctx, p.of)
		return errors.New(h.summary())
	})
	return err
}

// suspend returns the plan's history once it makes no more backups, and the last has ended.
func (p *plan) suspend(ctx context.Context) (history, error) {
	if err := p.Do(ctx, sdk.OpPlanSuspend, p.args); err != nil {
		return nil, sdk.Inconclusive(err)
	}
	names, err := p.listBackups(ctx)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(p.older, name) || slices.Contains(p.asked, name) })
	p.mu.Unlock()
	h, err := p.ledger.awaitEnd(ctx, names...)
	return p.own(h), sdk.Inconclusive(err)
}

func (u *unhappyPaths) tryPlan(ctx context.Context) {
	u.Step("run a plan while the store works, refuses, and works again")
	before, unlisted := u.bucket.List(ctx, "")
	p, err := u.startPlan(ctx, u.main, planKeeps)
	if err != nil {
		u.Abandon(ctx, err, checkPlanKeeps, checkPlanRestores)
		return
	}
	unkept := p.goThroughFailure(ctx)
	h, err := p.suspend(ctx)

	u.Step("restore what the plan has kept")
	u.Judge(ctx, checkPlanRestores, func() (string, error) {
		kept := h.where(fate.kept)
		if len(kept) == 0 {
			return "", errors.Join(errors.New("the plan has kept no good backup"), err)
		}
		return fmt.Sprintf("each of %v restored in full", kept), errors.Join(err, u.drillAll(ctx, u.main, kept))
	})
	u.finishPending()
	u.Judge(ctx, checkPlanKeeps, func() (string, error) {
		all, broken := u.ledger.read()
		h := p.own(all)
		return h.summary() + fmt.Sprintf("; it removed a good one only when it had %d newer good ones", planKeeps), errors.Join(judgePruning(h, planKeeps), unkept, broken)
	})
	u.Judge(ctx, checkApart, func() (string, error) {
		if unlisted != nil {
			return "", unlisted
		}
		return p.judgeOthers(ctx, before)
	})
}

// goThroughFailure fills the plan, spoils its next backup, and waits until it has made another and pruned.
func (p *plan) goThroughFailure(ctx context.Context) error {
	if err := p.awaitGood(ctx, planKeeps); err != nil {
		return err
	}
	if _, err := p.underRule(ctx, refuseMidway, func() error { return p.awaitSpoiled(ctx) }); err != nil {
		return err
	}
	h, _ := p.ledger.read() // the waits report a broken watch
	if err := p.awaitGood(ctx, len(p.own(h).where(isGood))+1); err != nil {
		return err
	}
	_, err := p.ledger.await(ctx, fmt.Sprintf("the plan to keep only %d good backups", planKeeps), refusalPatience, func(h history) error {
		if h = p.own(h); len(h.where(fate.kept)) > planKeeps {
			return errors.New(h.summary())
		}
		return nil
	})
	return err
}

// awaitSpoiled waits for the end of a backup that the store has refused. An operator may also try for ever.
func (p *plan) awaitSpoiled(ctx context.Context) error {
	// goodBefore are those that had got past the gate when it was first seen to refuse.
	goodBefore := -1
	_, err := p.ledger.await(ctx, "a backup of the plan to fail", refusalPatience, func(h history) error {
		if h = p.own(h); goodBefore < 0 {
			if report, err := p.gate.Report(ctx); err != nil || total(report.Struck) == 0 {
				return errors.Join(errors.New("the store has refused nothing"), err)
			}
			goodBefore = len(h.where(isGood))
		}
		if len(h.where(fate.ended)) > goodBefore {
			return nil
		}
		return errors.New(h.summary())
	})
	return unlessStall(err)
}

func (h history) summary() string {
	return fmt.Sprintf("of the plan's %d backups, %d were good and %d failed, and it keeps the good ones %v",
		len(h.names()), len(h.where(isGood)), len(h.where(isFailed)), h.where(fate.kept))
}

// judgePruning lets a plan remove a good backup only while it keeps enough good ones that are newer.
func judgePruning(h history, keep int) error {
	for i, r := range h {
		then := h[:i+1]
		if !r.Removed || h[:i].fateOf(r.Name).removed || !then.fateOf(r.Name).good {
			continue
		}
		names := then.names()
		newer := then.without(names[:slices.Index(names, r.Name)+1])
		if good := newer.where(fate.kept); len(good) < keep {
			return sdk.Violation("it was to keep %d good backups, but removed the good backup %s when its newer good ones were %v and its newer failed ones %v",
				keep, r.Name, good, newer.where(isFailed))
		}
	}
	return nil
}
