package gate

import (
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// required is what the policy requires of a suite, given the runs. A scenario that needs a previous release
// is required only if the policy names it or pins that release, or a run was given one.
func (g *gate) required(suite []catalog.Scenario) map[string][]string {
	policy := *g.policy
	if policy.Pins.PreviousImage != "" {
		// The pin would mean nothing without the scenario, whichever suite is required.
		s, _ := catalog.Find(catalog.Suite(g.engine(), catalog.NewestSuite, nil), catalog.Upgrade)
		policy.Checks = slices.Clone(policy.Checks)
		for _, id := range s.Checks() {
			policy.Checks = append(policy.Checks, Check{catalog.Upgrade, id})
		}
		suite = slices.DeleteFunc(suite, func(s catalog.Scenario) bool { return s.Name == catalog.Upgrade })
	}
	given := slices.ContainsFunc(g.runs, func(v evidence.Verification) bool {
		_, ok := v.Run.Image(evidence.RolePrevious)
		return ok
	})
	return policy.required(slices.DeleteFunc(suite, func(s catalog.Scenario) bool {
		named := slices.Contains(policy.Scenarios, s.Name) || slices.ContainsFunc(policy.Checks, func(c Check) bool { return c.Scenario == s.Name })
		return s.NeedsPrevious && !given && !named
	}))
}

// checkUpgrade holds each run of the scenario to its previous release, and says which upgrade was tested, if any.
func (g *gate) checkUpgrade() {
	tested := false
	for _, v := range g.runs {
		i := slices.IndexFunc(v.Scenarios, func(s evidence.Scenario) bool { return s.Scenario == catalog.Upgrade })
		if i < 0 {
			continue
		}
		run, s := v.Run, v.Scenarios[i]
		operator, _ := run.Image(evidence.RoleOperator)
		previous, given := run.Image(evidence.RolePrevious)
		g.pin(run, "the previous image", g.policy.Pins.PreviousImage, previous.Manifest, previous.Index)
		switch {
		case !given && s.Verdict == evidence.Pass && run.SuiteNumber() > 1:
			g.refuseRun(run, "it passes the scenario upgrade, but names no previous image")
		case !given && s.Verdict == evidence.Fail && run.SuiteNumber() > 1:
			g.refuseRun(run, "it has the scenario upgrade, but names no previous image")
		case !given:
		case previous.Manifest == operator.Manifest || previous.Config == operator.Config:
			g.refuseRun(run, "its previous image is the candidate itself, so it tested no upgrade")
		case s.Verdict == evidence.Pass:
			tested = true
			g.note("run %s tested the upgrade from %s%s", run.ID, previous.Manifest, onlyTheImage(s))
		case s.Verdict == evidence.Fail:
			tested = true
			g.note("run %s tried the upgrade from %s, and that scenario failed", run.ID, previous.Manifest)
		}
	}
	if !tested && g.Suite > 1 { // the note on an older suite says it too
		g.note("no upgrade was tested: no run passed the scenario upgrade, which needs a previous release (see --previous-image)")
	}
}

func onlyTheImage(s evidence.Scenario) string {
	if evidence.HasPreviousManifests(s.Inputs.Before) {
		return ""
	}
	return ", but only of the image, since the profile has no previous.manifests"
}

// ofPrevious says that a role or an input is an image of the previous release. Runs may differ in those,
// since no other scenario runs them.
func ofPrevious(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, "image/"), evidence.PreviousPrefix)
}
