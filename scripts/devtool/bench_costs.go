package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/run/schedule"
)

// benchCosts runs each scenario alone, and rewrites the costs by which runs are scheduled.
func benchCosts(ctx context.Context) error {
	runs := map[string][]string{schedule.InSuite("recovery", 1): {"recovery", "--suite=1"}}
	for _, name := range catalog.Names() {
		runs[name] = runBenches()[name]
	}
	costs := map[string]schedule.Cost{}
	for key, args := range runs {
		o, cpu, err := benchRun(ctx, key, args)
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		s := o.Scenarios[0]
		costs[key] = schedule.Cost{
			Seconds: math.Round(s.Seconds), CPU: math.Round(cpu.during(evidence.Step{Started: s.Started, Seconds: s.Seconds})),
			MiB: int64(measurement(o.Run.Measurements, "lab.peak-memory")),
		}
	}
	text, err := json.MarshalIndent(costs, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(inRepo("internal", "run", "schedule", "costs.json"), append(text, '\n'), 0o644)
}

// benchCores simulates each suite on hosts with enough memory, whole and in shards. It leaves out the
// lab's start, and the time for which upgrade may have the cluster to itself.
func benchCores(context.Context) error { //nolint:unparam // a case's signature
	for suite := 1; suite <= catalog.NewestSuite; suite++ {
		var all []schedule.Cost
		for _, s := range catalog.Newest() {
			if s.Suite <= suite {
				all = append(all, schedule.CostOf(s.Name, suite, false))
			}
		}
		onTwo := func(costs []schedule.Cost) float64 {
			return schedule.NewHost(2, math.MaxInt64, lab.DefaultMemoryBytes).Simulate(costs)
		}
		for _, cores := range []float64{2, 4, 8} {
			seconds := schedule.NewHost(cores, math.MaxInt64, lab.DefaultMemoryBytes).Simulate(all)
			fmt.Printf("suite %d on %g cores: %.0f s, %.2f times the speed of two\n", suite, cores, seconds, onTwo(all)/seconds)
		}
		for _, count := range []int{2, 3} {
			shards := make([][]schedule.Cost, count)
			for i, shard := range schedule.Split(all, count) {
				shards[shard] = append(shards[shard], all[i])
			}
			fmt.Printf("suite %d in %d shards, each on two cores:", suite, count)
			for _, shard := range shards {
				fmt.Printf(" %.0f s", onTwo(shard))
			}
			fmt.Println()
		}
	}
	return nil
}
