package gate

import (
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// Required is what the runs were held to, beside the Decision's Suite.
type Required struct {
	Scenarios []string `json:"scenarios"`
	// Checks counts those of the required scenarios, including any that were waived or accepted.
	Checks               int      `json:"checks"`
	Signature            bool     `json:"signature"`
	Pins                 Pins     `json:"pins"`
	Limits               Limits   `json:"limits"`
	Kubernetes           []string `json:"kubernetes,omitempty"`
	RefuseDeclarations   []string `json:"refuseDeclarations,omitempty"`
	RefuseUntestedImages bool     `json:"refuseUntestedImages,omitempty"`
}

// NeverRan is what none of the runs covers.
type NeverRan struct {
	// Scenarios are those of the suite that no run has, and those that were skipped as a whole.
	Scenarios []string `json:"scenarios"`
	// Checks are those of other scenarios that were skipped or never reached.
	Checks []Unmade `json:"checks"`
	// NotTested is what every run says that it did not test.
	NotTested []string `json:"notTested"`
}

// Unmade is a check that was not made, with the run's reason.
type Unmade struct {
	Check
	Why string `json:"why"`
}

func (g *gate) describeRequired() {
	p := g.policy
	g.Required = Required{
		Scenarios: append([]string{}, slices.Sorted(maps.Keys(g.required(catalog.Suite(g.engine(), g.Suite, nil))))...),
		Checks:    len(g.held), Signature: p.RequiresSignature(), Pins: p.Pins, Limits: p.Limits,
		Kubernetes: p.Kubernetes, RefuseDeclarations: p.RefuseDeclarations, RefuseUntestedImages: p.RefuseUntestedImages,
	}
}

func (g *gate) describeNeverRan() {
	never := NeverRan{Scenarios: []string{}, Checks: []Unmade{}, NotTested: []string{}}
	ran, made := map[string]bool{}, map[Check]bool{}
	for _, s := range catalog.Suite(g.engine(), g.Suite, nil) {
		ran[s.Name] = false
	}
	var unmade []Unmade
	for i, v := range g.runs {
		for _, s := range v.Scenarios {
			ran[s.Scenario] = ran[s.Scenario] || s.Verdict != evidence.Skipped
			for _, c := range s.Checks {
				if id := (Check{s.Scenario, c.ID}); c.Verdict == evidence.Skipped || notReached(c) {
					unmade = append(unmade, Unmade{id, c.Observed})
				} else {
					made[id] = true
				}
			}
		}
		// What one shard did not test, another may have.
		if i == 0 {
			never.NotTested = append(never.NotTested, v.Run.NotTested...)
		}
		never.NotTested = slices.DeleteFunc(never.NotTested, func(what string) bool { return !slices.Contains(v.Run.NotTested, what) })
	}
	for _, name := range slices.Sorted(maps.Keys(ran)) {
		if !ran[name] {
			never.Scenarios = append(never.Scenarios, name)
		}
	}
	for _, c := range unmade {
		if ran[c.Scenario] && !made[c.Check] && !slices.ContainsFunc(never.Checks, func(u Unmade) bool { return u.Check == c.Check }) {
			never.Checks = append(never.Checks, c)
		}
	}
	g.NeverRan = never
}

func notReached(c evidence.Check) bool {
	return c.Verdict == evidence.Inconclusive && c.Observed == evidence.NotReached
}
