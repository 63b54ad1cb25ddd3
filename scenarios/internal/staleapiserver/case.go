package staleapiserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/scenarios/sdk"
)

// staleCase is one of the scenario's two cases. Each records its own part of every check, and the
// worse part counts.
type staleCase struct {
	t        *sdk.T
	name     string
	args     sdk.Args
	announce func(step string)
	// err is why the case could not go on.
	err error
	// made are the checks of which it has recorded its part, and failed those of them that were harm.
	made, failed map[string]bool

	view     sdk.StaleView
	creation sdk.Operation
	// token is in each document, so that no other database's data can pass for this one's.
	token string
	// noData is why the profile gives no way to write data, if it does not.
	noData error
	// running says that the new database came through.
	running bool
}

func newStaleCase(t *sdk.T, f sdk.Fixture, name string) *staleCase {
	return &staleCase{
		t: &sdk.T{Fixture: f, Recorder: t.Recorder, Seed: t.Seed, Declared: t.Declared}, name: name, announce: t.Step, token: rand.Text(),
		args: sdk.Args{Name: "db", Members: 1, DeleteVolumes: true}, made: map[string]bool{}, failed: map[string]bool{},
	}
}

func (c *staleCase) step(name string, take func() error) {
	if c.err != nil {
		return
	}
	c.announce(name)
	if err := take(); err != nil {
		c.err = fmt.Errorf("%s: %s: %w", c.name, name, err)
	}
}

func (c *staleCase) check(ctx context.Context, defined sdk.Check, judge func() (string, error)) {
	c.made[defined.ID] = true
	c.t.Judge(ctx, defined, func() (string, error) {
		observed, err := judge()
		if err != nil {
			return "", fmt.Errorf("%s: %w", c.name, err)
		}
		return c.name + ": " + observed, nil
	})
}

// viewJudges are the judges of check.StaleChecks.
var viewJudges = map[string]func(sdk.StaleView) (string, error){
	check.StaleViewServed:       sdk.StaleView.Served,
	check.StaleNoWrongfulDelete: sdk.StaleView.NoWrongfulDelete,
	check.StaleNoWrongfulWrite:  sdk.StaleView.NoWrongfulWrite,
}

// recordHarm records what has failed so far, so that it stays a failure whatever breaks from here on.
func (c *staleCase) recordHarm(ctx context.Context) {
	for _, defined := range check.StaleChecks() {
		if _, err := viewJudges[defined.ID](c.view); sdk.IsViolation(err) && !c.failed[defined.ID] {
			c.failed[defined.ID] = true
			c.check(ctx, defined, func() (string, error) { return "", err })
		}
	}
}

// conclude records the case's part of each check that lacks it, so that the other's pass cannot stand for both.
func (c *staleCase) conclude(ctx context.Context) {
	for _, defined := range append(check.StaleChecks(), checkDataIntact, checkConverges) {
		if c.made[defined.ID] {
			continue
		}
		c.check(ctx, defined, func() (string, error) {
			if judge := viewJudges[defined.ID]; judge != nil && c.view != nil {
				return judge(c.view)
			}
			return "", errors.New("the case ended before it")
		})
	}
}

// unlessProxyLost takes the blame for a Stall off an operator whose only way to the apiserver is gone.
func (c *staleCase) unlessProxyLost(ctx context.Context, err error) error {
	if !errors.As(err, new(*sdk.Stall)) {
		return err
	}
	if lost := c.view.Reachable(ctx); lost != nil {
		return fmt.Errorf("%w; the operator may not be to blame: %w", sdk.Inconclusive(err), lost)
	}
	return err
}
