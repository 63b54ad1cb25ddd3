// Package scenarios returns the built-in scenarios, by suite or by name. A scenario of your own is
// written with package sdk, whose main types are also available here under the same names.
package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/scenarios/internal/backuporphans"
	"github.com/assay/assay/scenarios/internal/binding"
	"github.com/assay/assay/scenarios/internal/chaos"
	"github.com/assay/assay/scenarios/internal/cluster"
	"github.com/assay/assay/scenarios/internal/credentials"
	"github.com/assay/assay/scenarios/internal/dnsorphans"
	"github.com/assay/assay/scenarios/internal/durability"
	"github.com/assay/assay/scenarios/internal/isolation"
	"github.com/assay/assay/scenarios/internal/recovery"
	"github.com/assay/assay/scenarios/internal/rolling"
	"github.com/assay/assay/scenarios/internal/scaling"
	"github.com/assay/assay/scenarios/internal/staleapiserver"
	"github.com/assay/assay/scenarios/internal/standalone"
	"github.com/assay/assay/scenarios/internal/teardown"
	"github.com/assay/assay/scenarios/internal/upgrade"
)

// NewestSuite is the number of the newest suite. A suite is a fixed list of scenarios and checks, so
// that a check which is added later does not change the result of an older profile, policy or run.
const NewestSuite = catalog.NewestSuite

// Suite returns MongoDB's built-in scenarios of a suite, from 1 to NewestSuite.
func Suite(number int) ([]Scenario, error) { return SuiteFor(evidence.EngineMongoDB, number) }

// SuiteFor returns the scenarios and checks that a suite has for an engine, such as evidence.EnginePostgres.
func SuiteFor(engine string, number int) ([]Scenario, error) {
	if err := cmp.Or(catalog.CheckEngine(engine), catalog.CheckSuite(number)); err != nil {
		return nil, err
	}
	return forEngine(engine, suite(number)), nil
}

// All returns the newest suite with the scenarios and checks of every engine, for a list or a manual.
func All() []Scenario { return suite(NewestSuite) }

func forEngine(engine string, all []Scenario) (list []Scenario) {
	for _, s := range all {
		if s.Judges(engine) {
			list = append(list, s.ForEngine(engine))
		}
	}
	return list
}

func suite(number int) (list []Scenario) {
	for _, s := range []Scenario{
		standalone.Scenario(),
		cluster.Scenario(),
		scaling.Scenario(DefaultSizes()),
		chaos.Scenario(),
		staleapiserver.Scenario(),
		binding.Scenario(),
		teardown.Scenario(),
		backuporphans.Scenario(),
		dnsorphans.Scenario(),
		recovery.Scenario(),
		rolling.Scenario(),
		durability.Scenario(),
		credentials.Scenario(),
		isolation.Scenario(),
		upgrade.Scenario(),
	} {
		// A scenario that is newer than suite 1 names its first suite.
		if s.Suite <= number {
			list = append(list, s.InSuite(number))
		}
	}
	return list
}

// Builtin returns MongoDB's scenarios of suite 1.
func Builtin() []Scenario { return forEngine(evidence.EngineMongoDB, suite(1)) }

// Named returns a built-in scenario for MongoDB, as it is in the first suite that has it.
func Named(name string) (Scenario, error) { return NamedFor(evidence.EngineMongoDB, name) }

// NamedFor is Named for any engine.
func NamedFor(engine, name string) (Scenario, error) {
	if err := catalog.CheckEngine(engine); err != nil {
		return Scenario{}, err
	}
	for number := 1; number <= NewestSuite; number++ {
		for _, s := range suite(number) {
			switch {
			case s.Name != name:
			case s.Judges(engine):
				return s.ForEngine(engine), nil
			default:
				return Scenario{}, fmt.Errorf("the engine %s has no scenario %s; its scenarios are %s", engine, name, strings.Join(catalog.NamesFor(engine), ", "))
			}
		}
	}
	return Scenario{}, fmt.Errorf("there is no built-in scenario %q; they are %s", name, strings.Join(catalog.Names(), ", "))
}

// DefaultSizes returns the sizes that the scenario scaling goes through unless others are chosen.
func DefaultSizes() []int { return catalog.DefaultSizes() }

// WithSizes returns a copy of list in which the built-in scenario scaling goes through sizes, and has a
// check scale.FROM-TO for each step. The sizes are from 3 to 7, and must grow and shrink at least once.
func WithSizes(list []Scenario, sizes []int) ([]Scenario, error) {
	if err := catalog.CheckSizes(sizes); err != nil {
		return nil, err
	}
	list, sized := slices.Clone(list), scaling.Scenario(slices.Clone(sizes))
	for i, s := range list {
		if s.Suite > 0 && s.Name == sized.Name {
			sized := sized.InSuite(s.Suite)
			s.Summary, s.Run = sized.Summary, sized.Run
			list[i] = s.With(withSteps(s.Definitions, sized.Definitions)...)
		}
	}
	return list, nil
}

// withSteps returns the checks of sized, without those of an engine that the given ones were not taken for.
func withSteps(given, sized []evidence.Definition) []evidence.Definition {
	return slices.DeleteFunc(sized, func(d evidence.Definition) bool { return d.Engine != "" && !slices.Contains(given, d) })
}
