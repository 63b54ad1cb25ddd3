package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/run/schedule"
	"github.com/assay/assay/scenarios"
)

// defaultSlots is how much runs at once where the host's processors say nothing of the cluster's.
const defaultSlots = 4

// play runs the scenarios or the plans side by side, as far as the profile, --parallel and the host allow.
func (r *runner) play(ctx context.Context, shared *fixture.Run) error {
	r.step("run the scenarios")
	slots := r.Parallel
	if in := r.Subject.Install; !in.SideBySide() && (r.Explore == nil || !in.TrialsSideBySide()) {
		slots = 1
	} else if !r.OnLab() {
		slots = cmp.Or(slots, defaultSlots)
	}
	host := schedule.Host{Cores: lab.DefaultCPUs()}
	if free, err := preflight.FreeMemory(); err == nil {
		host.MiB = free >> 20
	}
	if e := r.Explore; e != nil && ctx.Err() == nil {
		least, most := slots, slots
		if slots == 0 {
			least, most = defaultSlots, max(defaultSlots, host.Trials())
		}
		result, err := r.save(e.Run(ctx, shared, least, most, func(step string) { r.display.Step(e.Name(), step) }))
		r.results = []evidence.Scenario{result}
		return err
	}
	if slots == 0 {
		return r.playScenarios(ctx, shared, host.Queue(schedule.Spare), true)
	}
	return r.playScenarios(ctx, shared, schedule.Slots(slots), slots > 1)
}

// playScenarios starts the longest first. One that changes the CRDs goes before all, and alone. With
// overlap, the next may start during one's clean-up. Sealing lists those that never ran.
func (r *runner) playScenarios(ctx context.Context, shared *fixture.Run, queue schedule.Queue, overlap bool) (err error) {
	playing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	results, errs, costs := make([]evidence.Scenario, len(r.Scenarios)), make([]error, len(r.Scenarios)), costsOf(r.Scenarios, r.Suite)
	var wg sync.WaitGroup
	start := func(i int, own fixture.Run) <-chan struct{} {
		s, ended := r.Scenarios[i], make(chan struct{})
		leave, stopped := queue.Enter(playing, costs[i], s.Heavy)
		if stopped != nil {
			close(ended)
			return ended
		}
		if overlap {
			own.CleaningUp = leave
		}
		if r.FailFast {
			own.OnFail = func(id string) { stop(fmt.Errorf("--fail-fast, after %s failed in %s", id, s.Name)) }
		}
		wg.Go(func() {
			defer close(ended)
			defer leave()
			results[i], errs[i] = r.save(own.Play(playing, s, r.Seed, func(step string) { r.display.Step(s.Name, step) }))
			// inputs.unchanged is judged only now.
			if r.FailFast && results[i].Verdict == evidence.Fail {
				stop(fmt.Errorf("--fail-fast, after %s failed", s.Name))
			}
		})
		return ended
	}
	for i, s := range r.Scenarios {
		if r.swapsCRDs(s) && err == nil {
			wg.Wait()
			err = r.withPreviousCRDs(ctx, *shared, func(own *fixture.Run) <-chan struct{} { return start(i, *own) })
		}
	}
	if slices.ContainsFunc(r.Scenarios, r.swapsCRDs) {
		r.joinLab(ctx)
	}
	for _, i := range schedule.LongestFirst(costs) {
		if !r.swapsCRDs(r.Scenarios[i]) && err == nil {
			start(i, *shared)
		}
	}
	wg.Wait()
	r.results = slices.DeleteFunc(results, func(s evidence.Scenario) bool { return s.Scenario == "" })
	if playing.Err() != nil && ctx.Err() == nil {
		errs = append(errs, fmt.Errorf("stopped: %w", context.Cause(playing)))
	}
	return errors.Join(append(errs, err)...)
}

func costsOf(list []scenarios.Scenario, suite int) (costs []schedule.Cost) {
	for _, s := range list {
		costs = append(costs, schedule.CostOf(s.Name, max(suite, 1), s.Heavy))
	}
	return costs
}

// save adds inputs.unchanged and the verdict to a result, and writes it to the evidence.
func (r *runner) save(result evidence.Scenario) (evidence.Scenario, error) {
	result.Inputs = evidence.Inputs{Before: r.inventory.before, After: r.inventory.again()}
	result.Checks = append(result.Checks, check.InputsUnchanged(result.Inputs))
	result.Verdict = result.Judge()
	err := r.writer.WriteScenario(result)
	r.display.Done(result)
	return result, err
}
