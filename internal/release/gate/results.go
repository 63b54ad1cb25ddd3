package gate

import (
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
)

// required returns the ids of the checks that must be present, by scenario, given the built-in ones.
func (p *Policy) required(suite []catalog.Scenario) map[string][]string {
	required := map[string][]string{}
	for _, name := range p.Scenarios {
		required[name] = nil
	}
	for _, c := range p.Checks {
		required[c.Scenario] = append(required[c.Scenario], c.Check)
	}
	for _, s := range suite {
		if _, named := required[s.Name]; named || len(p.Scenarios) == 0 {
			required[s.Name] = append(required[s.Name], s.Checks()...)
		}
	}
	return required
}

func (p *Policy) requires(scenario string) bool {
	_, required := p.required(catalog.Newest())[scenario]
	return required
}

// checkResults holds each run of a required scenario to all of its checks. A failure that the policy
// does not accept closes the gate wherever it is. What is wrong with a run's suite or sizes closes it elsewhere.
func (g *gate) checkResults() {
	seen, ran := map[string]bool{}, false
	for _, v := range g.runs {
		// What a run's doubts say of skipped scenarios is for the waivers to settle.
		run := v.Run
		run.Scenarios = []evidence.Summary{{Verdict: evidence.Pass}}
		for _, doubt := range run.Doubts() {
			g.refuseRun(run, "%s", doubt)
		}
		// A run of an older suite is refused for that, and not once more for each check that it lacks.
		required := g.required(catalog.Suite(g.engine(), min(g.Suite, run.SuiteNumber()), run.Sizes))
		for _, s := range v.Scenarios {
			ran = ran || s.Verdict != evidence.Skipped
			accepted := g.checkFailures(run, s)
			checks, ok := required[s.Scenario]
			if ok || len(accepted) > 0 {
				g.checkDoubts(run, s, accepted)
			}
			if ok {
				seen[s.Scenario] = true
				g.checkRequired(run, s, checks)
			} else if s.Verdict == evidence.Skipped || s.Verdict == evidence.Inconclusive {
				g.note("the scenario %s, which is not required, was %s in run %s", s.Scenario, s.Verdict, run.ID)
			}
		}
	}
	required := g.required(catalog.Suite(g.engine(), g.Suite, g.policy.Pins.Sizes))
	for _, name := range slices.Sorted(maps.Keys(required)) {
		if !seen[name] {
			g.hold(name, required[name]...)
			g.refuse("the required scenario %s is missing from the runs with intact evidence", name)
		}
	}
	if len(g.runs) > 0 && !ran {
		g.refuse("every scenario was skipped, so the image never ran")
	}
}

func (g *gate) checkRequired(run evidence.Run, s evidence.Scenario, checks []string) {
	// A scenario that never began has no rules, and its skipped checks stand for it.
	if slices.ContainsFunc(s.Checks, func(c evidence.Check) bool { return c.ID == check.NoCrashID }) && s.Scenario != "explore" && s.Scenario != "replay" {
		checks = slices.Concat(checks, check.RuleIDs(min(g.Suite, run.SuiteNumber())))
	}
	g.hold(s.Scenario, checks...)
	for _, id := range checks {
		if !slices.ContainsFunc(s.Checks, func(c evidence.Check) bool { return c.ID == id }) {
			g.refuseRun(run, "the required check %s is missing from %s", id, s.Scenario)
		}
	}
	for _, c := range s.Checks {
		optional := !slices.Contains(checks, c.ID) && g.isNewer(run, s.Scenario, c.ID)
		if !optional {
			g.hold(s.Scenario, c.ID)
		}
		switch {
		case c.Verdict == evidence.Pass, c.Verdict == evidence.Fail:
		case optional:
			g.note("%s in %s was %s in run %s, and suite %d does not require it", c.ID, s.Scenario, c.Verdict, run.ID, g.Suite)
		case !g.waive(s.Scenario, c):
			g.refuseRun(run, "%s in %s was %s, and is not waived: %.300s", c.ID, s.Scenario, c.Verdict, c.Observed)
		}
	}
}

func (g *gate) hold(scenario string, ids ...string) {
	for _, id := range ids {
		g.held[Check{scenario, id}] = true
	}
}

// isNewer says that a run has a check only because its suite is newer than the one required. A scenario
// that is itself newer is required only by name, and then with all of its checks.
func (g *gate) isNewer(run evidence.Run, scenario, id string) bool {
	_, inSuite := catalog.Find(catalog.Suite(g.engine(), g.Suite, run.Sizes), scenario)
	added := catalog.AddedIn(scenario, id)
	return inSuite && added > g.Suite && added <= run.SuiteNumber()
}

// waiver returns the index of the waiver of a check, or -1.
func (p *Policy) waiver(scenario, check string) int {
	return slices.IndexFunc(p.Waivers, func(w Waiver) bool { return w.Scenario == scenario && w.Check == check })
}

func (g *gate) waive(scenario string, c evidence.Check) bool {
	i := g.policy.waiver(scenario, c.ID)
	if i >= 0 {
		g.Waived = append(g.Waived, Waived{g.policy.Waivers[i], c.Verdict})
	}
	return i >= 0
}
