package gate

import (
	"cmp"
	"fmt"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/release/report"
)

// engine returns the engine whose scenarios and checks are required: the policy's, or else that of the runs.
func (g *gate) engine() string {
	if len(g.runs) == 0 {
		return cmp.Or(g.policy.Pins.Engine, evidence.EngineMongoDB)
	}
	return cmp.Or(g.policy.Pins.Engine, g.runs[0].Run.EngineName())
}

// checkEngine holds all runs to one engine and one promise, and says which.
func (g *gate) checkEngine() {
	if len(g.runs) == 0 {
		return
	}
	first := g.runs[0].Run
	var scenarios []evidence.Scenario
	for _, v := range g.runs {
		run := v.Run
		g.pin(run, "the engine", g.policy.Pins.Engine, run.EngineName())
		switch {
		case catalog.CheckEngine(run.EngineName()) != nil:
			g.refuseRun(run, "%v; use the version that made the run", catalog.CheckEngine(run.EngineName()))
		case run.EngineName() != first.EngineName():
			g.refuseRun(run, "its engine is %s, but that of run %s is %s", run.EngineName(), first.ID, first.EngineName())
		case run.Promise != first.Promise:
			g.refuseRun(run, "its promise is %s, but that of run %s is %s", wordPromise(run.Promise), first.ID, wordPromise(first.Promise))
		default:
			scenarios = append(scenarios, v.Scenarios...)
		}
		if limit := g.policy.Limits.MaxLostWrites; limit != nil && run.Promise.MaxLostWrites > *limit {
			g.refuseRun(run, "its profile lets failovers lose %d confirmed writes, and the policy allows %d", run.Promise.MaxLostWrites, *limit)
		}
	}
	g.Engine, g.Promise, g.Promised = first.Engine, first.Promise, report.Promised(first, scenarios)
}

func wordPromise(p evidence.Promise) string {
	if p.IsAsynchronous() {
		return fmt.Sprintf("asynchronous with up to %d lost writes", p.MaxLostWrites)
	}
	return cmp.Or(p.Replication, "not recorded")
}
