package diff

import (
	"cmp"
	"slices"

	"github.com/assay/assay/evidence"
)

// CheckChange is a check whose verdict differs, or that only one of the runs made.
type CheckChange struct {
	Scenario string            `json:"scenario"`
	Check    string            `json:"check"`
	Before   *evidence.Verdict `json:"before"`
	After    *evidence.Verdict `json:"after"`
	// Observed is what the second run saw.
	Observed string `json:"observed,omitempty"`
}

// worstFirst orders the verdicts. The empty one is that of a check that was not made.
var worstFirst = []evidence.Verdict{evidence.Fail, evidence.Inconclusive, "", evidence.Skipped, evidence.Pass}

func rank(v evidence.Verdict) int { return slices.Index(worstFirst, v) }

// checkChanges lists the worst outcomes first.
func checkChanges(before, after []evidence.Scenario) []CheckChange {
	found := []CheckChange{}
	old, now := checksOf(before), checksOf(after)
	for _, scenario := range namesIn(old, now) {
		for _, id := range namesIn(old[scenario], now[scenario]) {
			if a, b := old[scenario][id], now[scenario][id]; a.Verdict != b.Verdict {
				found = append(found, CheckChange{scenario, id, verdictOf(a), verdictOf(b), b.Observed})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b CheckChange) int {
		return cmp.Compare(rank(now[a.Scenario][a.Check].Verdict), rank(now[b.Scenario][b.Check].Verdict))
	})
	return found
}

func verdictOf(c evidence.Check) *evidence.Verdict {
	if c.Verdict == "" {
		return nil
	}
	return &c.Verdict
}

// checksOf indexes checks by scenario and id. Of a check that was made more than once, the worst counts.
func checksOf(scenarios []evidence.Scenario) map[string]map[string]evidence.Check {
	all := map[string]map[string]evidence.Check{}
	for _, s := range scenarios {
		checks := map[string]evidence.Check{}
		for _, c := range s.Checks {
			if other, again := checks[c.ID]; !again || rank(c.Verdict) < rank(other.Verdict) {
				checks[c.ID] = c
			}
		}
		all[s.Scenario] = checks
	}
	return all
}
