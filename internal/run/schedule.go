package run

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/fixture"
)

// playScenarios starts the scenarios in order, as slots become free. One that changes the CRDs goes first, and alone.
// Sealing lists those that never ran.
func (r *runner) playScenarios(ctx context.Context, shared *fixture.Run, parallel int) (err error) {
	slots := semaphore.NewWeighted(int64(parallel))
	results, errs := make([]evidence.Scenario, len(r.Scenarios)), make([]error, len(r.Scenarios))
	var wg sync.WaitGroup
	start := func(i int, shared *fixture.Run) <-chan struct{} {
		s, weight, ended := r.Scenarios[i], int64(1), make(chan struct{})
		if s.Heavy && parallel > 1 {
			weight = 2
		}
		if ctx.Err() != nil || slots.Acquire(ctx, weight) != nil {
			close(ended)
			return ended
		}
		wg.Go(func() {
			defer close(ended)
			defer slots.Release(weight)
			results[i], errs[i] = r.save(shared.Play(ctx, s, r.Seed, func(step string) { r.display.Step(s.Name, step) }))
		})
		return ended
	}
	for i, s := range r.Scenarios {
		if r.swapsCRDs(s) && err == nil {
			wg.Wait()
			err = r.withPreviousCRDs(ctx, *shared, func(own *fixture.Run) <-chan struct{} { return start(i, own) })
		}
	}
	if slices.ContainsFunc(r.Scenarios, r.swapsCRDs) {
		r.joinLab(ctx)
	}
	for i, s := range r.Scenarios {
		if !r.swapsCRDs(s) && err == nil {
			start(i, shared)
		}
	}
	wg.Wait()
	r.results = slices.DeleteFunc(results, func(s evidence.Scenario) bool { return s.Scenario == "" })
	return errors.Join(append(errs, err)...)
}
