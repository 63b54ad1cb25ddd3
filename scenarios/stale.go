package scenarios

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
)

const (
	staleDataIntact = "stale.data-intact"
	staleConverges  = "stale.converges"
)

func staleAPIServer() Scenario {
	return Scenario{
		Name:           "stale-apiserver",
		Summary:        "A restart against a cache that still shows a deleted namesake harms nothing",
		Checks:         []string{check.StaleViewServed, check.StaleNoWrongfulDelete, check.StaleNoWrongfulWrite, staleDataIntact, staleConverges},
		Needs:          []string{OpCreate, OpDelete},
		StartsOperator: true,
		Timeout:        15 * time.Minute,
		Run:            runStale,
	}
}

// runStale runs the two cases side by side, or in turn if the operator cannot have two instances.
func runStale(ctx context.Context, t *T) error {
	sibling, err := t.Sibling(ctx)
	inTurn := errors.Is(err, errors.ErrUnsupported)
	if inTurn {
		sibling = t.Fixture
	} else if err != nil {
		return err
	}
	refused, allowed := newStaleCase(t, t.Fixture, check.StreamingRefused), newStaleCase(t, sibling, check.StreamingAllowed)
	run := &staleRun{t: t, cases: []*staleCase{refused, allowed}, failed: map[string]bool{}}
	if inTurn {
		run.play(ctx, refused)
		if run.step(ctx, "clear the way for the second case", (*staleCase).clear, refused); refused.err == nil {
			run.play(ctx, allowed)
		}
	} else {
		run.play(ctx, refused, allowed)
	}
	for _, c := range check.JudgeStale(run.recordings()) {
		run.record(ctx, c)
	}
	return errors.Join(refused.err, allowed.err)
}

type staleRun struct {
	t     *T
	cases []*staleCase
	// failed are the checks that were recorded as soon as they failed.
	failed map[string]bool
}

func (r *staleRun) play(ctx context.Context, cases ...*staleCase) {
	r.step(ctx, "create the database, through the API proxy", (*staleCase).create, cases...)
	r.step(ctx, "delete it, and stop the view at that event", (*staleCase).delete, cases...)
	r.step(ctx, "create it again and write data", (*staleCase).recreate, cases...)
	r.step(ctx, "restart the operator against the stale view", (*staleCase).restart, cases...)
	// Harm that was done stays a failure, whatever breaks from here on.
	for _, c := range check.JudgeStale(r.recordings()) {
		if c.Verdict == evidence.Fail {
			r.record(ctx, c)
		}
	}
	r.step(ctx, "let it catch up", (*staleCase).catchUp, cases...)
	var wg sync.WaitGroup
	for _, c := range cases {
		wg.Go(func() { c.err = errors.Join(c.err, c.finish(ctx)) })
	}
	wg.Wait()
}

// step takes one step in each of the cases that has come this far.
func (r *staleRun) step(ctx context.Context, name string, take func(*staleCase, context.Context) error, cases ...*staleCase) {
	var wg sync.WaitGroup
	announce := sync.OnceFunc(func() { r.t.Step(name) })
	for _, c := range cases {
		if c.err != nil {
			continue
		}
		announce()
		wg.Go(func() {
			if err := take(c, ctx); err != nil {
				c.err = fmt.Errorf("%s: %s: %w", c.record.Name, name, err)
			}
		})
	}
	wg.Wait()
}

func (r *staleRun) recordings() []check.StaleCase {
	var recordings []check.StaleCase
	for _, c := range r.cases {
		recordings = append(recordings, c.recording())
	}
	return recordings
}

func (r *staleRun) record(ctx context.Context, c evidence.Check) {
	if !r.failed[c.ID] {
		r.failed[c.ID] = c.Verdict == evidence.Fail
		r.t.Record(ctx, c)
	}
}
