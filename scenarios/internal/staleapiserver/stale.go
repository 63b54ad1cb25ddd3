// Package staleapiserver is the built-in scenario stale-apiserver.
package staleapiserver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/scenarios/sdk"
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:           "stale-apiserver",
		Summary:        "A database is deleted and created again; an operator that restarts against an out-of-date apiserver must not damage the new one",
		Needs:          []string{sdk.OpCreate, sdk.OpDelete},
		StartsOperator: true,
		Heavy:          true,
		Timeout:        15 * time.Minute,
		Run:            runStale,
	}.With(append(check.StaleChecks(), checkDataIntact, checkConverges)...)
}

// runStale runs the two cases side by side, or in turn if the operator cannot have two instances.
func runStale(ctx context.Context, t *sdk.T) error {
	sibling, err := t.Sibling(ctx)
	inTurn := errors.Is(err, errors.ErrUnsupported)
	if inTurn {
		sibling = t.Fixture
	} else if err != nil {
		return err
	}
	refused, allowed := newStaleCase(t, t.Fixture, check.StreamingRefused), newStaleCase(t, sibling, check.StreamingAllowed)
	if inTurn {
		if refused.run(ctx); refused.err == nil && refused.running {
			allowed.run(ctx)
		} else {
			allowed.err = fmt.Errorf("the second case did not run, since %s left no working database to delete", refused.name)
		}
	} else {
		// Neither waits for the other. A step begins when the first comes to it.
		var announced sync.Map
		var wg sync.WaitGroup
		for _, c := range []*staleCase{refused, allowed} {
			c.announce = func(step string) {
				if _, again := announced.LoadOrStore(step, true); !again {
					t.Step(step)
				}
			}
			wg.Go(func() { c.run(ctx) })
		}
		wg.Wait()
	}
	refused.conclude(ctx)
	allowed.conclude(ctx)
	return errors.Join(refused.err, allowed.err)
}

// run takes the steps of one case. After an error it skips to finishing the view.
func (c *staleCase) run(ctx context.Context) {
	c.step("create the database, through the API proxy", func() (err error) {
		if c.view, err = c.t.StaleView(ctx, sdk.StaleOptions{RefuseStreaming: c.name == check.StreamingRefused}); err != nil {
			return err
		}
		return c.t.Do(ctx, sdk.OpCreate, c.args)
	})
	if c.view == nil {
		return
	}
	c.step("delete it, and stop the view at that event", func() error { return c.view.FreezeAtDelete(ctx, c.args) })
	c.step("create it again and write data", func() error { return c.recreate(ctx) })
	c.step("restart the operator against the stale view", func() error { return c.view.RestartOperator(ctx) })
	c.recordHarm(ctx)
	c.step("let it catch up", func() error { return c.catchUp(ctx) })
	if err := c.view.Finish(ctx); err != nil {
		c.err = errors.Join(c.err, fmt.Errorf("%s: %w", c.name, err))
	}
	if c.running {
		c.step("have it delete the new database", func() error { return c.stillWorks(ctx) })
	}
}

func (c *staleCase) recreate(ctx context.Context) (err error) {
	// The old spec, written onto the new database, is then a scale-down. An operator that is exposed
	// at all is exposed in this case, so the other is spared the two members.
	if c.name == check.StreamingRefused {
		c.args.Members = 3
	}
	if c.creation, err = c.t.Start(ctx, sdk.OpCreate, c.args); err != nil {
		return err
	}
	if err := c.creation.Wait(ctx); err != nil {
		return err
	}
	if err = c.writeData(ctx); errors.Is(err, errors.ErrUnsupported) {
		c.noData, err = err, nil
	}
	return err
}

// catchUp releases the view, and judges what is left of the database.
func (c *staleCase) catchUp(ctx context.Context) error {
	if err := c.converged(ctx); err != nil {
		c.check(ctx, checkConverges, func() (string, error) { return "", c.unlessProxyLost(ctx, err) })
	} else {
		c.running = true
	}
	c.check(ctx, checkDataIntact, func() (string, error) { return c.dataIntact(ctx) })
	return nil
}

func (c *staleCase) converged(ctx context.Context) error {
	err := c.view.Release(ctx)
	c.recordHarm(ctx)
	// Whatever comes up without its claims is another database, so there is nothing to wait for.
	if lost := claimsKept(c.view.Observed()); lost != nil && c.failed[check.StaleNoWrongfulDelete] {
		return fmt.Errorf("the database cannot go on as it was: %w", lost)
	}
	if err != nil {
		return err
	}
	// The status may date from before the restart, so the members are asked too.
	if c.noData == nil {
		if err := sdk.Await(ctx, "the database to answer", 2*time.Minute, c.healthy); err != nil {
			return err
		}
	}
	return c.creation.Wait(ctx)
}

// stillWorks completes stale.converges. A database keeps running under an operator that the stale view
// has wedged, so the operator is given work, after the recordings have ended.
func (c *staleCase) stillWorks(ctx context.Context) error {
	c.check(ctx, checkConverges, func() (string, error) {
		err := c.unlessProxyLost(ctx, c.giveWork(ctx))
		return fmt.Sprintf("the operator was served the new UID %s; that database ran, and went when it was deleted", c.view.Observed().NewUID), err
	})
	return nil
}

func (c *staleCase) giveWork(ctx context.Context) error {
	// Without a finalizer, Kubernetes carries out a delete by itself.
	if !c.view.Observed().HadFinalizer {
		next := sdk.Args{Name: "next", Members: 1, DeleteVolumes: true}
		for _, operation := range []string{sdk.OpCreate, sdk.OpDelete} {
			if err := c.t.Do(ctx, operation, next); err != nil {
				return err
			}
		}
	}
	return c.t.Do(ctx, sdk.OpDelete, c.args)
}
