package gate

import "github.com/assay/assay/evidence"

// mostMissing bounds how many missing shards of one split are named, since the count is the run's word.
const mostMissing = 10

// checkShards requires every part of each split exactly once. The required scenarios are not enough
// for that: a part that is left out could hide a failure in any other.
func (g *gate) checkShards() {
	given := map[evidence.Shard]string{}
	var splits []evidence.Run
	known := map[evidence.Shard]bool{}
	for _, v := range g.runs {
		switch s := v.Run.Shard; {
		case s == nil:
		case s.Index < 1 || s.Index > s.Count:
			g.refuseRun(v.Run, "there is no shard %d/%d", s.Index, s.Count)
		case given[*s] != "":
			g.refuse("the runs %s and %s are both the shard %d/%d; give one of them", given[*s], v.Run.ID, s.Index, s.Count)
		default:
			given[*s] = v.Run.ID
			if split := (evidence.Shard{Count: s.Count, Whole: s.Whole}); !known[split] {
				known[split] = true
				splits = append(splits, v.Run)
			}
		}
	}
	for _, run := range splits {
		part, missing := *run.Shard, 0
		for part.Index = 1; part.Index <= part.Count && missing < mostMissing; part.Index++ {
			if given[part] == "" {
				missing++
				g.refuse("the shard %d/%d that goes with run %s is in no intact run; all shards need the same arguments", part.Index, part.Count, run.ID)
			}
		}
	}
}
