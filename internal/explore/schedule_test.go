package explore

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/subject/workload"
)

func TestWhatBeginsNext(t *testing.T) {
	first, second := &track{Workload: workload.Workload{Name: "first"}, played: true}, &track{Workload: workload.Workload{Name: "second"}, due: 1}
	planOf := func(r rank, steps int) *candidate {
		return &candidate{Attempt: oracle.Attempt{Workload: "first", Plan: plan.Plan{Steps: make([]plan.Step, steps)}}, rank: r}
	}
	mild, destructive, long := planOf(halfDone, 1), planOf(repeatsLoss, 1), planOf(repeatsLoss, 2)
	e := &explorer{
		Options: Options{Budget: 10 * time.Minute}, began: time.Now(), tracks: []*track{first, second}, plans: []*candidate{mild, destructive, long},
		baselines: map[string]oracle.Baseline{"first": {{Steps: []oracle.Step{{Seconds: 10}, {Seconds: 600}}}}},
	}
	for _, want := range [][]bool{{true, false, false}, {true, true, false}, {true, true, true}} {
		require.NotNil(t, e.next(t.Context()))
		require.Equal(t, want, []bool{destructive.begun, second.begun == 1, mild.begun})
	}
	second.played = true
	require.Nil(t, e.next(t.Context()), "the long plan would not end in time, and a first run that broke off gets no second")
	second.played, mild.begun = false, false
	for _, want := range []int{1, 2} {
		require.NotNil(t, e.next(t.Context()))
		require.Equal(t, want, second.begun, "the second run overlaps the first only in a slot that no plan wants")
	}
	require.Nil(t, e.next(t.Context()), "there is no third")

	second.due, e.began = 1, time.Now().Add(-e.Budget)
	require.Nil(t, e.next(t.Context()), "the budget is spent")
}

func TestAFollowUpGetsTheOnlySlot(t *testing.T) {
	e := &explorer{}
	e.slots = slots{changed: sync.NewCond(&e.mu), free: 1}
	jobs, running, most, trials := 5, 0, 0, 0
	trial := func() {
		e.locked(func() { running, most, trials = running+1, max(most, running+1), trials+1 })
		e.locked(func() { running, e.slots.free = running-1, e.slots.free+1 })
	}
	e.work(func() func() {
		if jobs--; jobs < 0 {
			return nil
		}
		return func() {
			trial()
			e.takeSlot()
			trial()
		}
	})
	require.Equal(t, []int{1, 10}, []int{most, trials})
}

func TestSlotsComeWithSpareProcessorsAndGoWithBusyOnes(t *testing.T) {
	e := &explorer{}
	e.slots = slots{changed: sync.NewCond(&e.mu)}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// Each answer comes after a change in the trials that run.
	steps := []struct {
		ended int
		spare bool
	}{{0, true}, {0, true}, {-1, true}, {-1, true}, {0, false}, {0, false}, {1, false}, {1, false}}
	var free []int
	e.pace(ctx, Pace{Least: 4, Most: func(context.Context) int { return 6 }, Spare: func(context.Context) bool {
		if free = append(free, e.slots.free); len(free) == len(steps) {
			cancel()
		}
		step := steps[len(free)-1]
		e.slots.free += step.ended
		return step.spare
	}})
	require.Equal(t, []int{0, 1, 1, 1, 0, -1, -1, -1, 0}, append(free, e.slots.free))
}

func TestSlotsGoAtOnceWhenTheNodesHaveLessRoomThanItSeemed(t *testing.T) {
	e := &explorer{}
	e.slots = slots{changed: sync.NewCond(&e.mu)}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	running, most := 4, []int{4, 10, 10, 10, 5, 2}
	var allowed []int
	e.pace(ctx, Pace{Least: 4, Spare: func(context.Context) bool { return true }, Most: func(context.Context) int {
		if e.slots.free > 0 {
			running, e.slots.free = running+e.slots.free, 0
		}
		if allowed = append(allowed, running+e.slots.free); len(allowed) == len(most) {
			cancel()
		}
		return most[len(allowed)-1]
	}})
	require.Equal(t, []int{4, 4, 5, 6, 7, 5, 4}, append(allowed, running+e.slots.free))
}

func TestAPlanThatWasBegunOutlivesANewDerivation(t *testing.T) {
	at := func(step int, pruned string) *candidate {
		return &candidate{Attempt: oracle.Attempt{Plan: plan.Plan{Fault: plan.Fault{Step: step}}, Pruned: pruned}}
	}
	begun, again := at(1, ""), at(2, "the same point")
	begun.begun = true
	require.Equal(t, []*candidate{begun, again}, merge([]*candidate{begun, at(2, "")}, []*candidate{at(1, "the same point"), again}))
}
