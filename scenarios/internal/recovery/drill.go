package recovery

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

// drillTarget is a database that is emptied and restored into again and again. If a restore creates
// its database, it only limits how many there are at a time.
type drillTarget struct {
	*instance
	// stuck is why the operator may still be busy with it.
	stuck error
}

// drillAll restores backups side by side, as far as there are targets.
func (u *unhappyPaths) drillAll(ctx context.Context, from *origin, backups []string) error {
	errs := make([]error, len(backups))
	var wg sync.WaitGroup
	for i, name := range backups {
		wg.Go(func() { errs[i] = u.drill(ctx, from, name) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// drill restores a backup that was reported good, and compares the result with its origin.
func (u *unhappyPaths) drill(ctx context.Context, from *origin, name string) error {
	target := <-u.targets
	defer func() { u.targets <- target }()
	backup, err := u.present(name)
	if err != nil {
		return err
	}
	if err = u.restoreInto(ctx, target, from, backup); err == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.restored[name] = from
		return nil
	}
	if _, gone := u.present(name); gone != nil {
		return gone
	}
	return fmt.Errorf("the backup %s of %s was reported good (%s), but: %w", name, from.args.Name, backup.state, err)
}

// present gives no violation for a backup that was removed. Whether that was right is for the plan's checks to say.
func (u *unhappyPaths) present(name string) (fate, error) {
	h, err := u.ledger.read()
	f := h.fateOf(name)
	if err == nil && f.removed {
		err = fmt.Errorf("the backup %s was removed before it could be restored", name)
	}
	return f, err
}

func (u *unhappyPaths) restoreInto(ctx context.Context, target *drillTarget, from *origin, backup fate) error {
	name := fmt.Sprint("drill-", u.drills.Add(1))
	if u.replays() {
		backup.lastMark = math.MaxInt
	}
	if u.creates() {
		made := u.unmade(name)
		return errors.Join(u.restoreAs(ctx, name, &drillTarget{instance: made}, from, backup), u.discard(ctx, made))
	}
	if target.stuck != nil {
		return target.stuck
	}
	if err := u.empty(ctx, target.instance); err != nil {
		return fmt.Errorf("emptying %s: %w", target.args.Name, err)
	}
	return u.restoreAs(ctx, name, target, from, backup)
}

func (u *unhappyPaths) restoreAs(ctx context.Context, name string, target *drillTarget, from *origin, backup fate) error {
	args := target.with(map[string]string{"restore": name, "backup": backup.name, "source": from.args.Name})
	ended := u.Do(ctx, sdk.OpRestore, args)
	if errors.As(ended, new(*sdk.Refusal)) {
		return judgeDrillRefusal(ended)
	}
	var err error
	if ended == nil {
		if err = u.reach(ctx, target.instance, from.instance); err == nil {
			err = from.judgeCopy(ctx, backup, target.data)
		}
		if u.Supports(sdk.OpInspect) {
			ended = sdk.Inconclusive(u.Do(ctx, sdk.OpInspect, args))
		}
	}
	if ended != nil {
		target.stuck = fmt.Errorf("an earlier restore into %s has not ended", target.args.Name)
	}
	return errors.Join(err, ended)
}

// judgeDrillRefusal blames the backup for any refusal but one that is about the target.
func judgeDrillRefusal(ended error) error {
	if refusal, _ := errors.AsType[*sdk.Refusal](ended); refusal.Reason == sdk.RefusedNotEmpty {
		return fmt.Errorf("the target was not taken for empty: %s", refusal.Last)
	}
	return sdk.Violation("it does not restore: %w", ended)
}

func (u *unhappyPaths) empty(ctx context.Context, s *instance) error {
	// An operator may have put its own password back since the last restore brought another.
	if u.Declares(declaration.RestoreBringsAccounts) && loginRefused(s.try(ctx, s.Admin).answer) {
		db, err := u.Database(ctx, s.args)
		if err != nil {
			return err
		}
		s.Database = db
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	return s.data.Empty(ctx)
}
