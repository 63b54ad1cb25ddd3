package check

import (
	"slices"

	"github.com/assay/assay/evidence"
)

// Unsaved withdraws the passes of a scenario that lost a recording, since nobody can audit them. A fail stays.
func Unsaved(checks []evidence.Check) []evidence.Check {
	checks = slices.Clone(checks)
	for i, c := range checks {
		if c.Verdict == evidence.Pass {
			checks[i].Verdict, checks[i].Observed = evidence.Inconclusive, c.Observed+"; but a recording of the scenario could not be saved"
		}
	}
	return checks
}
