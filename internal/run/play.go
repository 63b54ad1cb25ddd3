package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/explore"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/run/schedule"
	"github.com/assay/assay/scenarios"
)

// play runs the scenarios or the plans side by side, as far as the profile, --parallel and the host allow.
func (r *runner) play(ctx context.Context, shared *fixture.Run) error {
	r.step("run the scenarios")
	slots := r.Parallel
	if in := r.Subject.Install; !in.SideBySide() && (r.Explore == nil || !in.TrialsSideBySide()) {
		slots = 1
	} else if !r.OnLab() {
		slots = cmp.Or(slots, schedule.SureSlots)
	}
	// Go counts a container's quota of processors. Memory that cannot be read lets one scenario run at a time.
	free, _ := preflight.FreeMemory()
	host := schedule.NewHost(min(lab.DefaultCPUs(), float64(runtime.GOMAXPROCS(0))), free, lab.DefaultMemoryBytes)
	room := &schedule.Room{Client: shared.Conn, RunID: shared.ID}
	if e := r.Explore; e != nil && ctx.Err() == nil {
		pace := explore.Pace{Least: slots}
		if slots == 0 {
			most := func(ctx context.Context) int { return min(host.Trials(), room.Slots(ctx)) }
			pace = explore.Pace{Least: schedule.SureSlots, Most: most, Spare: host.Spare}
		}
		result, err := r.save(e.Run(ctx, shared, pace, func(step string) { r.display.Step(e.Name(), step) }))
		r.results = []evidence.Scenario{result}
		return err
	}
	return r.playScenarios(ctx, shared, slots, host.Queue(host.Spare, room.Slots))
}

// playScenarios starts one that changes the CRDs before all, and alone. The others start with the longest, unless they
// run one at a time. With no slots, the queue decides how many run. Sealing lists those that never ran.
func (r *runner) playScenarios(ctx context.Context, shared *fixture.Run, slots int, queue schedule.Queue) (err error) {
	if slots > 0 {
		queue = schedule.Slots(slots)
	}
	playing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	results, errs, costs := make([]evidence.Scenario, len(r.Scenarios)), make([]error, len(r.Scenarios)), costsOf(r.Scenarios, r.Suite)
	var wg sync.WaitGroup
	// start takes one of the waiting scenarios, and returns the others.
	start := func(waiting []int, own fixture.Run) (_ []int, ended chan struct{}) {
		var theirs []schedule.Cost
		for _, i := range waiting {
			theirs = append(theirs, costs[i])
		}
		ended = make(chan struct{})
		next, leave, stopped := queue.Enter(playing, theirs)
		if stopped != nil {
			close(ended)
			return nil, ended
		}
		i, s := waiting[next], r.Scenarios[waiting[next]]
		if slots == 0 {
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
		return slices.Delete(waiting, next, next+1), ended
	}
	for i, s := range r.Scenarios {
		if r.swapsCRDs(s) && err == nil {
			wg.Wait()
			err = r.withPreviousCRDs(ctx, *shared, func(own *fixture.Run) <-chan struct{} {
				_, ended := start([]int{i}, *own)
				return ended
			})
		}
	}
	if slices.ContainsFunc(r.Scenarios, r.swapsCRDs) {
		r.joinLab(ctx)
	}
	waiting := slices.DeleteFunc(schedule.LongestFirst(costs), func(i int) bool { return r.swapsCRDs(r.Scenarios[i]) })
	if slots == 1 {
		slices.Sort(waiting)
	}
	for len(waiting) > 0 && err == nil {
		waiting, _ = start(waiting, *shared)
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
