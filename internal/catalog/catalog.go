// Package catalog says what each built-in check expects, for 'assay list' and the manual. Evidence
// words each expectation for its own run, with that run's names and numbers.
package catalog

import (
	"maps"
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/scenarios"
)

// Group is the checks that are made together.
type Group struct {
	Name, Summary string
	Checks        []string
}

// Groups returns the checks that every scenario gets, and then each scenario's own.
func Groups() []Group {
	groups := []Group{{"Every scenario", "These come on top of a scenario's own", evidence.GenericChecks()}}
	for _, s := range scenarios.Builtin() {
		groups = append(groups, Group{s.Name, s.Summary, s.Checks})
	}
	return append(groups, Group{"explore and replay", "The oracles that judge each plan against runs without its fault", oracle.Checks()})
}

// Expects says when a check passes. It is empty for one that is not built in.
func Expects(id string) string { return expectations[id] }

// Described returns the ids that Expects knows.
func Described() []string { return slices.Sorted(maps.Keys(expectations)) }
