// Package schedule decides from measured costs in which order scenarios start, how many run at once, and which shard gets which.
package schedule

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// Cost is what a scenario took when it ran alone on a new lab, with the built-in operator.
type Cost struct {
	Seconds float64 `json:"seconds"`
	// CPU is in seconds, and MiB is the peak of the whole lab.
	CPU float64 `json:"cpu"`
	MiB int64   `json:"mib"`
	// Heavy is the scenario's own word.
	Heavy bool `json:"-"`
}

// Cores is how many the scenario keeps busy on average.
func (c Cost) Cores() float64 { return c.CPU / c.Seconds }

func (c Cost) slots() int {
	if c.Heavy {
		return 2
	}
	return 1
}

// 'make bench ARGS=costs' writes this file.
//
//go:embed costs.json
var costsFile []byte

var costs = sync.OnceValue(func() (measured map[string]Cost) {
	if err := json.Unmarshal(costsFile, &measured); err != nil {
		panic(err)
	}
	return measured
})

// InSuite is the key of a scenario that costs much less in an older suite than in the newest.
func InSuite(scenario string, suite int) string {
	return fmt.Sprintf("%s in suite %d", scenario, suite)
}

// CostOf takes a user's own scenario to be like scaling if it is heavy, and otherwise like cluster.
func CostOf(scenario string, suite int, heavy bool) Cost {
	like := "cluster"
	if heavy {
		like = "scaling"
	}
	c := cmp.Or(costs()[InSuite(scenario, suite)], costs()[scenario], costs()[like])
	c.Heavy = heavy
	return c
}

// LongestFirst returns the indexes in the order of starting, so that no long scenario is left to run alone at the end.
func LongestFirst(all []Cost) []int {
	return descending(all, func(c Cost) float64 { return c.Seconds })
}

// Split returns each scenario's shard, counted from 0. It evens out their processor time, and leaves
// no shard empty unless there are more shards than scenarios.
func Split(all []Cost, shards int) []int {
	shardOf, used := make([]int, len(all)), make([]float64, shards)
	for _, i := range descending(all, func(c Cost) float64 { return c.CPU }) {
		shardOf[i] = slices.Index(used, slices.Min(used))
		used[shardOf[i]] += all[i].CPU
	}
	return shardOf
}

func descending(all []Cost, by func(Cost) float64) []int {
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(by(all[b]), by(all[a])) })
	return order
}
