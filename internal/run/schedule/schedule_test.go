package schedule

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check/catalog"
)

func TestEveryBuiltinScenarioHasACost(t *testing.T) {
	require.Subset(t, slices.Collect(maps.Keys(costs())), catalog.Names(), "run 'make bench ARGS=costs'")
	for name, c := range costs() {
		assert.True(t, c.Seconds > 0 && c.CPU > 0 && c.MiB > labMiB, "%s: %+v", name, c)
	}
	assert.Less(t, CostOf("recovery", 1, false).CPU, CostOf("recovery", 2, false).CPU)
	assert.Less(t, CostOf("mine", 2, false).CPU, CostOf("mine", 2, true).CPU)
}

func TestShardsGetEvenShares(t *testing.T) {
	// Dealt out in turn, the first shard would get 17 and the second 3.
	assert.Equal(t, []int{0, 0, 1, 1}, Split([]Cost{{CPU: 9}, {CPU: 1}, {CPU: 8}, {CPU: 2}}, 2))
	assert.ElementsMatch(t, []int{0, 1, 2}, Split(slices.Repeat([]Cost{{CPU: 1}}, 3), 3))
}

func TestTheLabsOwnMemoryCountsOnce(t *testing.T) {
	assert.EqualValues(t, 1400, NewHost(8, 2000<<20, 12<<30).MiB, "what is free is without it already")
	assert.EqualValues(t, 7000, NewHost(8, 64<<30, (10000+labMiB)<<20).MiB)
}

// half keeps half a core busy, and takes 100 MiB.
var half = Cost{Seconds: 100, CPU: 50, MiB: labMiB + 100}

func having(slots int) func(context.Context) int { return func(context.Context) int { return slots } }

func answering(spare bool) func(context.Context) bool {
	return func(ctx context.Context) bool {
		select {
		case <-time.After(Window):
			return spare
		case <-ctx.Done():
			return false
		}
	}
}

func TestAQueueLetsInWhatFits(t *testing.T) {
	for name, c := range map[string]struct {
		queue func() Queue
		heavy bool
		want  int64
	}{
		"busy cores":          {func() Queue { return Host{2, 1 << 20}.Queue(answering(false), having(100)) }, false, 3},
		"spare cores":         {func() Queue { return Host{2, 1 << 20}.Queue(answering(true), having(100)) }, false, 6},
		"more cores":          {func() Queue { return Host{8, 1 << 20}.Queue(answering(false), having(100)) }, false, 14},
		"little memory":       {func() Queue { return Host{8, 250}.Queue(answering(true), having(100)) }, false, 2},
		"too little for one":  {func() Queue { return Host{8, 0}.Queue(answering(true), having(100)) }, false, 1},
		"full nodes":          {func() Queue { return Host{8, 1 << 20}.Queue(answering(true), having(5)) }, false, 5},
		"heavy on full nodes": {func() Queue { return Host{8, 1 << 20}.Queue(answering(true), having(5)) }, true, 2},
		"slots":               {func() Queue { return Slots(4) }, false, 4},
		"heavy in slots":      {func() Queue { return Slots(4) }, true, 2},
		"heavy in one slot":   {func() Queue { return Slots(1) }, true, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var entered atomic.Int64
			queue, leaves := c.queue(), make(chan func(), 100)
			go func() {
				waiting := []Cost{half}
				waiting[0].Heavy = c.heavy
				for _, leave, err := queue.Enter(ctx, waiting); err == nil; _, leave, err = queue.Enter(ctx, waiting) {
					entered.Add(1)
					leaves <- leave
				}
			}()
			time.Sleep(time.Minute)
			require.Equal(t, c.want, entered.Load(), name)
			leave := <-leaves
			leave()
			leave()
			time.Sleep(time.Minute)
			require.Equal(t, c.want+1, entered.Load(), name)
		})
	}
}

func TestTheLongestScenarioGetsTheTimeThatTheOthersCanSpare(t *testing.T) {
	long := Cost{Seconds: 180, CPU: 10, MiB: half.MiB}
	for name, c := range map[string]struct {
		cores      float64
		waiting    []Cost
		ends, want time.Duration
	}{
		"time to spare":   {2, []Cost{long, half}, time.Hour, 21 * time.Second},
		"much time":       {2, []Cost{{Seconds: 1000}, half}, time.Hour, longestHeadStart},
		"it ends early":   {2, []Cost{long, half}, 10 * time.Second, 10 * time.Second},
		"much else to do": {2, append([]Cost{long}, slices.Repeat([]Cost{half}, 8)...), time.Hour, 0},
		"many cores":      {8, []Cost{long, half}, time.Hour, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			queue, began := Host{c.cores, 1 << 20}.Queue(answering(true), having(100)), time.Now()
			_, leave, err := queue.Enter(t.Context(), c.waiting)
			require.NoError(t, err)
			defer time.AfterFunc(c.ends, leave).Stop()
			_, _, err = queue.Enter(t.Context(), c.waiting[1:])
			require.NoError(t, err)
			assert.Equal(t, c.want, time.Since(began), name)
		})
	}
}

func TestOnlyAWantOfMemoryLetsAScenarioBeOvertaken(t *testing.T) {
	large, costly := Cost{Seconds: 100, CPU: 10, MiB: labMiB + 1000}, Cost{Seconds: 100, CPU: 200, MiB: labMiB + 100}
	host := Host{Cores: 2, MiB: 500}
	assert.Equal(t, 1, host.Pick([]Cost{half}, []Cost{large, half}, false))
	assert.Equal(t, -1, host.Pick([]Cost{half}, []Cost{costly, half}, false))
	assert.Equal(t, 0, host.Pick([]Cost{half}, []Cost{costly, half}, true))
}

func TestASimulationIsBoundByTheCoresAndTheLongestScenario(t *testing.T) {
	many := slices.Repeat([]Cost{half}, 16)
	assert.InDelta(t, 100, Host{16, 1 << 20}.Simulate(many), 1)
	assert.GreaterOrEqual(t, Host{2, 1 << 20}.Simulate(many), 400.0)
	// The long one is given last, and must start first.
	assert.InDelta(t, 1000, Host{2, 1 << 20}.Simulate(append(many, Cost{Seconds: 1000, CPU: 10, MiB: half.MiB})), 5)
}
