package gate

import (
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// mostMissing bounds how many missing shards of one split are named, since the count is the run's word.
const mostMissing = 10

// split is what the shards of one whole have in common.
type split struct {
	count, suite             int
	whole, sizes, kubernetes string
}

func (g *gate) splitOf(run evidence.Run) split {
	return split{run.Shard.Count, run.SuiteNumber(), run.Shard.Whole, catalog.FormatSizes(sizesOf(run)), g.versionOf(run)}
}

// checkShards requires every part of each split exactly once. The required scenarios are not enough
// for that: a part that is left out could hide a failure in any other.
func (g *gate) checkShards() {
	given := map[split]map[int]string{}
	var firsts []evidence.Run
	for _, v := range g.runs {
		switch s := v.Run.Shard; {
		case s == nil:
		case s.Index < 1 || s.Index > s.Count:
			g.refuseRun(v.Run, "there is no shard %d/%d", s.Index, s.Count)
		case given[g.splitOf(v.Run)] == nil:
			given[g.splitOf(v.Run)] = map[int]string{s.Index: v.Run.ID}
			firsts = append(firsts, v.Run)
		case given[g.splitOf(v.Run)][s.Index] != "":
			g.refuse("the runs %s and %s are both the shard %d/%d; give one of them", given[g.splitOf(v.Run)][s.Index], v.Run.ID, s.Index, s.Count)
		default:
			given[g.splitOf(v.Run)][s.Index] = v.Run.ID
		}
	}
	for _, run := range firsts {
		parts, missing := given[g.splitOf(run)], 0
		for index := 1; index <= run.Shard.Count && missing < mostMissing; index++ {
			if parts[index] == "" {
				missing++
				g.refuse("the shard %d/%d that goes with run %s is missing or damaged; run all shards with the same arguments", index, run.Shard.Count, run.ID)
			}
		}
	}
}
