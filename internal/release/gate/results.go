package gate

import (
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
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

// checkResults holds each run of a required scenario to all of its checks. A failure closes the gate
// wherever it is. What is wrong with a run's suite or sizes closes it elsewhere.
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
		required := g.policy.required(catalog.Suite(min(g.Suite, run.SuiteNumber()), run.Sizes))
		for _, s := range v.Scenarios {
			ran = ran || s.Verdict != evidence.Skipped
			g.checkFailures(run, s)
			if checks, ok := required[s.Scenario]; ok {
				seen[s.Scenario] = true
				g.checkRequired(run, s, checks)
			} else if s.Verdict == evidence.Skipped || s.Verdict == evidence.Inconclusive {
				g.note("the scenario %s, which is not required, was %s in run %s", s.Scenario, s.Verdict, run.ID)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.policy.required(catalog.Suite(g.Suite, nil)))) {
		if !seen[name] {
			g.refuse("the required scenario %s is missing from the runs with intact evidence", name)
		}
	}
	if len(g.runs) > 0 && !ran {
		g.refuse("every scenario was skipped, so the image never ran")
	}
	for _, w := range g.policy.Waivers {
		if !slices.ContainsFunc(g.Waived, func(used Waived) bool { return used.Waiver == w }) {
			g.note("the waiver of %s in %s was not used", w.Check, w.Scenario)
		}
	}
}

func (g *gate) checkFailures(run evidence.Run, s evidence.Scenario) {
	for _, c := range s.Checks {
		if c.Verdict == evidence.Fail {
			g.refuseRun(run, "%s in %s failed: %.300s", c.ID, s.Scenario, c.Observed)
		}
	}
}

func (g *gate) checkRequired(run evidence.Run, s evidence.Scenario, checks []string) {
	// The doubts include any generic check that is missing.
	for _, doubt := range s.Doubts() {
		g.refuseRun(run, "%s: %s", s.Scenario, doubt)
	}
	for _, id := range checks {
		if !slices.ContainsFunc(s.Checks, func(c evidence.Check) bool { return c.ID == id }) {
			g.refuseRun(run, "the required check %s is missing from %s", id, s.Scenario)
		}
	}
	for _, c := range s.Checks {
		switch {
		case c.Verdict == evidence.Pass, c.Verdict == evidence.Fail:
		case !slices.Contains(checks, c.ID) && g.isNewer(run, s.Scenario, c.ID):
			g.note("%s in %s was %s in run %s, and suite %d does not require it", c.ID, s.Scenario, c.Verdict, run.ID, g.Suite)
		case !g.waive(s.Scenario, c):
			g.refuseRun(run, "%s in %s was %s, and is not waived: %.300s", c.ID, s.Scenario, c.Verdict, c.Observed)
		}
	}
}

// isNewer says that a run has a check only because its suite is newer than the one required. A scenario
// that is itself newer is required only by name, and then with all of its checks.
func (g *gate) isNewer(run evidence.Run, scenario, id string) bool {
	_, inSuite := catalog.Find(catalog.Suite(g.Suite, run.Sizes), scenario)
	added := catalog.AddedIn(scenario, id)
	return inSuite && added > g.Suite && added <= run.SuiteNumber()
}

func (g *gate) waive(scenario string, c evidence.Check) bool {
	i := slices.IndexFunc(g.policy.Waivers, func(w Waiver) bool { return w.Scenario == scenario && w.Check == c.ID })
	if i >= 0 {
		g.Waived = append(g.Waived, Waived{g.policy.Waivers[i], c.Verdict})
	}
	return i >= 0
}

// checkSuite settles the suite that is required, and holds each run to it.
func (g *gate) checkSuite() {
	source := "another run used"
	for _, v := range g.runs {
		if suite := v.Run.SuiteNumber(); catalog.CheckSuite(suite) == nil {
			g.Suite = max(g.Suite, suite)
		}
	}
	if g.policy.Suite != nil {
		source, g.Suite = "the policy requires", *g.policy.Suite
	} else if g.Suite == 0 {
		g.Suite = catalog.NewestSuite
	}
	for _, v := range g.runs {
		switch suite := v.Run.SuiteNumber(); {
		case catalog.CheckSuite(suite) != nil:
			g.refuseRun(v.Run, "it used suite %d, but this version of Assay knows only suites 1 to %d; use the version that made the run", suite, catalog.NewestSuite)
		case suite < g.Suite:
			g.refuseRun(v.Run, "it used suite %d, but %s suite %d; run it again with --suite %[3]d", suite, source, g.Suite)
		}
	}
	if note := catalog.SuiteNote(g.Suite); note != "" {
		g.note("%s", note)
	}
}

// sizesOf returns the sizes of a run's scaling, which an older run does not record.
func sizesOf(run evidence.Run) []int {
	if len(run.Sizes) == 0 {
		return catalog.DefaultSizes()
	}
	return run.Sizes
}

func (g *gate) checkSizes(run evidence.Run) {
	if err := catalog.CheckSizes(sizesOf(run)); err != nil {
		g.refuseRun(run, "%v", err)
	} else if usual := catalog.DefaultSizes(); g.policy.Pins.Sizes == nil && g.policy.requires("scaling") && !slices.Equal(sizesOf(run), usual) {
		// A policy that is older than --sizes must not come to accept less.
		g.refuseRun(run, "its scaling sizes are %s instead of %s; a policy can accept them with pins.sizes", catalog.FormatSizes(run.Sizes), catalog.FormatSizes(usual))
	}
	if note := catalog.SizesNote(run.Sizes); note != "" && !slices.Contains(g.Notes, note) {
		g.note("%s", note)
	}
}
