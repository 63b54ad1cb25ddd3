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
		refused.play(ctx, t.Step)
		if allowed.err = refused.clear(ctx); allowed.err == nil {
			allowed.play(ctx, t.Step)
		}
	} else {
		// Neither waits for the other. A step begins when the first comes to it.
		var announced sync.Map
		announce := func(step string) {
			if _, again := announced.LoadOrStore(step, true); !again {
				t.Step(step)
			}
		}
		var wg sync.WaitGroup
		wg.Go(func() { refused.play(ctx, announce) })
		wg.Go(func() { allowed.play(ctx, announce) })
		wg.Wait()
	}
	for _, c := range check.JudgeStale([]check.StaleCase{refused.recording(), allowed.recording()}) {
		if !refused.failed[c.ID] && !allowed.failed[c.ID] {
			t.Record(ctx, c)
		}
	}
	for _, c := range []*staleCase{refused, allowed} {
		c.admitUnmade(ctx, checkDataIntact, checkConverges)
	}
	return errors.Join(refused.err, allowed.err)
}

func (c *staleCase) play(ctx context.Context, announce func(string)) {
	step := func(name string, take func(context.Context) error) {
		if c.err != nil {
			return
		}
		announce(name)
		if err := take(ctx); err != nil {
			c.err = fmt.Errorf("%s: %s: %w", c.record.Name, name, err)
		}
	}
	step("create the database, through the API proxy", c.create)
	step("delete it, and stop the view at that event", c.delete)
	step("create it again and write data", c.recreate)
	step("restart the operator against the stale view", c.restart)
	c.recordHarm(ctx)
	step("let it catch up", c.catchUp)
	c.err = errors.Join(c.err, c.finish(ctx))
	if c.running {
		step("have it delete the new database", c.obeys)
	}
	if c.source != nil {
		c.err = errors.Join(c.err, c.source.Close())
	}
}

// recordHarm records what has failed so far, so that it stays a failure whatever breaks from here on.
func (c *staleCase) recordHarm(ctx context.Context) {
	for _, failure := range c.recording().Failures() {
		if !c.failed[failure.ID] {
			c.failed[failure.ID] = true
			c.t.Record(ctx, failure)
		}
	}
}
