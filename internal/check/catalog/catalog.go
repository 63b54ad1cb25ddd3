// Package catalog says what each built-in check expects, for 'assay list' and the manual. Evidence
// words each expectation for its own run, with that run's names and numbers.
package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/subject/declaration"
)

// Group is the checks that are made together.
type Group struct {
	Name, Summary string
	Checks        []string
}

// Groups returns the checks that every scenario gets, and then each scenario's own in the newest suite.
func Groups() []Group {
	groups := []Group{{"Every scenario", "These come on top of a scenario's own", evidence.GenericChecks()}}
	for _, s := range Newest() {
		var checks []string
		for _, id := range s.Checks {
			checks = append(checks, Pattern(id))
		}
		groups = append(groups, Group{s.Name, s.Summary, slices.Compact(checks)})
	}
	return append(groups, Group{"explore and replay", "The oracles that judge each plan against runs without its fault", oracle.Checks()})
}

// Expects says when a check passes, and which declarations change that. It is empty for one that is not built in.
func Expects(id string) string {
	text := expectations[Pattern(id)]
	for _, d := range declaration.All() {
		if slices.Contains(d.Checks, id) {
			text += fmt.Sprintf(" If the profile declares `%s`, it judges that promise instead: %s", d.Name, d.Means)
		}
	}
	return text
}

// Described returns the ids that Expects knows.
func Described() []string { return slices.Sorted(maps.Keys(expectations)) }
