package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

// ForNames returns the options for a run of the named built-in scenarios, or of the whole suite.
func (r *Request) ForNames(names []string) (Options, error) {
	o, err := r.Options()
	if err != nil {
		return o, err
	}
	o.Requested, o.BuiltinOnly = len(names) > 0, true
	chosen, err := selectScenarios(o.Subject.EngineName(), o.Suite, names)
	if err != nil {
		return o, err
	}
	if !o.Requested {
		chosen = o.withoutUpgrade(chosen)
	}
	err = r.setScenarios(&o, chosen)
	return o, err
}

// ForScenarios returns the options for a Go program's scenarios, with their suite and any sizes of their own.
// The profile's suite does not count, since the program has chosen the checks.
func (r *Request) ForScenarios(list []scenarios.Scenario) (Options, error) {
	o, err := r.Options()
	if err != nil {
		return o, err
	}
	o.Requested, o.Suite = true, r.Suite.Value
	source := "--suite"
	for _, s := range list {
		if s.Suite != 0 && o.Suite == 0 {
			o.Suite, source = s.Suite, "the scenario "+s.Name
		}
		if s.Suite != 0 && s.Suite != o.Suite {
			return o, fmt.Errorf("the scenario %s is from suite %d, but %s asks for suite %d; take all built-in scenarios from scenarios.Suite(%[4]d)", s.Name, s.Suite, source, o.Suite)
		}
	}
	o.Suite = cmp.Or(o.Suite, 1)
	for _, s := range list {
		if i := slices.IndexFunc(s.Checks, func(id string) bool { return slices.Contains(check.RuleIDs(o.Suite), id) }); i >= 0 {
			return o, fmt.Errorf("the scenario %s has a check %s, which every scenario of suite %d gets; choose another id", s.Name, s.Checks[i], o.Suite)
		}
	}
	if err := catalog.CheckSuite(o.Suite); err != nil {
		return o, fmt.Errorf("%s: %w", source, err)
	}
	if list, err = forEngine(o.Subject.EngineName(), list); err != nil {
		return o, err
	}
	if own := sizesOf(list); catalog.SizesNote(own) != "" && !slices.Equal(own, o.SizesInForce()) {
		if o.Sizes != nil {
			return o, fmt.Errorf("--sizes %s: the scenario scaling was given the sizes %s", catalog.FormatSizes(o.Sizes), catalog.FormatSizes(own))
		}
		o.Sizes = own
	}
	err = r.setScenarios(&o, o.withoutUpgrade(list))
	return o, err
}

// forEngine leaves out the checks of other engines, and refuses a program's scenario that is not for this one.
func forEngine(engine string, given []scenarios.Scenario) (list []scenarios.Scenario, err error) {
	for _, s := range given {
		had := len(s.Checks)
		s = s.ForEngine(engine)
		form, builtin := catalog.Find(catalog.Suite(engine, s.Suite, catalog.SizesOf(s.Name, s.Checks)), s.Name)
		lacks := func(d evidence.Definition) bool { return d.Engine != "" && !slices.Contains(s.Checks, d.ID) }
		switch {
		case s.Suite > 0 && (!s.Judges(engine) || builtin && slices.ContainsFunc(form.Definitions, lacks)):
			return nil, fmt.Errorf("the scenario %s was not taken for the profile's engine, %s; take built-in scenarios from scenarios.SuiteFor(%[2]q, %d)", s.Name, engine, s.Suite)
		case !s.Judges(engine):
			return nil, fmt.Errorf("the scenario %s is not for the profile's engine, %s; if it can judge that engine, name it in the scenario's Engines", s.Name, engine)
		case len(s.Checks) == 0 && had > 0:
			return nil, fmt.Errorf("the scenario %s has no check for the profile's engine, %s", s.Name, engine)
		}
		list = append(list, s)
	}
	return list, nil
}

// chooseSuite sets the suite of options that have their subject, and checks their sizes.
func (r *Request) chooseSuite(o *Options) error {
	source := "the profile's suite"
	if o.Suite = cmp.Or(o.Subject.Suite, 1); r.Suite.Given {
		source, o.Suite = "--suite", r.Suite.Value
	}
	if err := catalog.CheckSuite(o.Suite); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return o.checkSizes()
}

func (o Options) checkSizes() error {
	source := "the profile's sizes"
	if o.Sizes != nil {
		source = "--sizes"
	}
	if err := catalog.CheckSizes(o.SizesInForce()); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// setScenarios gives a run its shard of the scenarios, with scaling at the sizes in force.
func (r *Request) setScenarios(o *Options, list []scenarios.Scenario) (err error) {
	sizes := o.SizesInForce()
	fits := func() bool { own := sizesOf(list); return own == nil || slices.Equal(own, sizes) }
	// Only if it must, since WithSizes replaces the scenario's Run, which a program may have wrapped.
	if !fits() {
		if list, err = scenarios.WithSizes(list, sizes); err != nil {
			return err
		}
	}
	if !fits() {
		return fmt.Errorf("the scenario scaling is not the built-in one, so it cannot take the sizes %s", catalog.FormatSizes(sizes))
	}
	var names []string
	for _, s := range list {
		names = append(names, s.Name)
	}
	o.Shard = r.Shard.Record(names)
	o.Scenarios, err = r.Shard.of(list, o.Suite)
	return err
}

// ScenariosOf returns the scenarios that a run with the profile would have. Its errors name the place in the profile.
func ScenariosOf(s *subject.Subject) ([]scenarios.Scenario, error) {
	list, err := scenarios.SuiteFor(s.EngineName(), cmp.Or(s.Suite, 1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", s.Describe("suite"), err)
	case s.Nodes < 0:
		return nil, fmt.Errorf("%s: %d is not a valid number of nodes; give 1 or more", s.Describe("nodes"), s.Nodes)
	case len(s.Sizes) == 0:
		return list, nil
	}
	if list, err = scenarios.WithSizes(list, s.Sizes); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Describe("sizes"), err)
	}
	return list, nil
}

// sizesOf returns the sizes of the list's scenario scaling, or nil if it has none.
func sizesOf(list []scenarios.Scenario) []int {
	for _, s := range list {
		if sizes := catalog.SizesOf(s.Name, s.Checks); sizes != nil {
			return sizes
		}
	}
	return nil
}

// selectScenarios returns the named scenarios, or all of the suite's. One that the suite lacks is taken
// from the first that has it.
func selectScenarios(engine string, suite int, names []string) ([]scenarios.Scenario, error) {
	known := catalog.Names()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no scenario %q; did you mean %q? The scenarios are %s",
				name, strictyaml.Nearest(name, known), strings.Join(known, ", "))
		}
	}
	all, err := scenarios.SuiteFor(engine, suite)
	if err != nil || len(names) == 0 {
		return all, err
	}
	var chosen []scenarios.Scenario
	for _, name := range slices.DeleteFunc(known, func(name string) bool { return !slices.Contains(names, name) }) {
		s, err := scenarios.NamedFor(engine, name)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(all, func(s scenarios.Scenario) bool { return s.Name == name }); i >= 0 {
			s = all[i]
		}
		chosen = append(chosen, s)
	}
	return chosen, nil
}
