// Package steps has the steps that several built-in scenarios take.
package steps

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// JudgeOwn fails an application account that may not use its own database.
func JudgeOwn(verb string, err error) error {
	switch {
	case engine.Refused(engine.Forbidden)(err):
		return sdk.Violation("it may not %s its own database: %w", verb, err)
	case err != nil:
		return fmt.Errorf("the control, a %s of its own database, failed: %w", verb, err)
	}
	return nil
}

// InBackground starts work, and returns the function that waits for its result.
func InBackground[R any](work func() (R, error)) func() (R, error) {
	result, over := sync.OnceValues(work), make(chan struct{})
	go func() {
		defer close(over)
		// The caller gets the same panic, and there the runner recovers from it.
		defer func() { _ = recover() }()
		_, _ = result()
	}()
	return func() (R, error) {
		// A wait on the lock inside result would stop the clock of a synctest.
		<-over
		return result()
	}
}

// Settling is how long a change of access may take to be in effect everywhere.
const Settling = 20 * time.Second

// Settle tries until try returns nil, and so gives a Violation time to end. One that lasts becomes a
// *Stall, and any other error stays what it is.
func Settle(ctx context.Context, what string, within time.Duration, try func(context.Context) error) error {
	var last error
	err := sdk.Await(ctx, what, within, func(context.Context) error {
		// An attempt that the deadline cut short would hide what the others saw.
		attempt, cancel := context.WithTimeout(ctx, sdk.Patience)
		defer cancel()
		if last = try(attempt); last != nil {
			return errors.New(last.Error())
		}
		return nil
	})
	if err != nil && !sdk.IsViolation(last) {
		return sdk.Inconclusive(err)
	}
	return err
}

// MembersHealthy is the first check of each scenario that calls CreateHealthy.
var MembersHealthy = sdk.Check{
	ID:       "members.healthy",
	Expected: "exactly the members asked for, with one primary that all agree on",
	Manual: "In MongoDB, every member lists exactly the expected members as up, and all of them name the same primary. In PostgreSQL, " +
		"exactly one of the expected members is out of recovery, and all others stream its timeline of the same database.",
}

// CreateHealthy creates a database and records members.healthy.
func CreateHealthy(ctx context.Context, t *sdk.T, args sdk.Args) (db *sdk.Database, healthy bool) {
	healthy = t.Judge(ctx, MembersHealthy, func() (_ string, err error) {
		if err = t.Do(ctx, sdk.OpCreate, args); err == nil {
			db, err = sdk.AwaitDatabase(ctx, t, args)
		}
		if err != nil {
			return "", err
		}
		primary, err := engines.Of(db).AwaitHealthy(ctx, sdk.Patience)
		return fmt.Sprintf("the members are %v, with %s as primary", db.Hosts(), primary.Pod), err
	})
	return db, healthy
}

// UnlessDeclared ends the message of a violation that an operator may have chosen.
func UnlessDeclared(name string) string {
	return " (if that is what the operator promises, its profile can declare " + name + ")"
}
