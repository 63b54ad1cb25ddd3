package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/scenarios/sdk"
)

// mostComebacks is how often a database is deleted again before the trial gives up.
const mostComebacks = 2

var errCameBack = errors.New("the deleted database came back")

// cameBack returns the first version of the target that a step deleted, if it exists again.
func cameBack(changes []oracle.Change, step oracle.Step) (again oracle.Change, found bool) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c oracle.Change) bool { return c.Key != step.Target || c.Version < step.Requested })
	if step.Requested == 0 || len(changes) == 0 {
		return again, false
	}
	last := changes[len(changes)-1]
	if last.UID == changes[0].UID || last.Deleting || last.Gone {
		return again, false
	}
	return changes[slices.IndexFunc(changes, func(c oracle.Change) bool { return c.UID == last.UID })], true
}

// staysDeleted records a database that is there again after the nth step has deleted it.
func (r *Trial) staysDeleted(n int) error {
	if r.Record.Plan.Steps[n-1].Operation != sdk.OpDelete {
		return nil
	}
	again, found := cameBack(r.state.history(), *r.step(n))
	if !found {
		return nil
	}
	if r.Record.CameBack == "" {
		r.Record.CameBack = fmt.Sprintf("%s %s, which step %d had deleted, was made again (UID %s)", check.Clock(again.Time), again.Key, n, again.UID)
		r.noteBug(r.Record.CameBack)
	}
	return errCameBack
}

// noteBug records harm that came before any fault.
func (r *Trial) noteBug(harm string) {
	if !r.faultBegan && r.Record.Bug == "" {
		r.Record.Bug = harm
	}
}

// complete waits until the nth step has taken its whole effect. It deletes a database that comes back
// once more, so that this bug does not hide those of the later steps.
func (r *Trial) complete(ctx context.Context, n int, op sdk.Operation) (err error) {
	for comebacks := 0; ; comebacks++ {
		if err = r.awaitEffect(ctx, n, op); !errors.Is(err, errCameBack) || comebacks == mostComebacks {
			return err
		}
		if op, err = r.t.Start(ctx, sdk.OpDelete, r.args(n)); err != nil {
			return err
		}
		if _, err = r.state.catchUp(ctx); err != nil {
			return err
		}
	}
}
