package harness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/scenarios"
)

// validate reports every fault of the scenarios, before an attempt is recorded against the image.
func validate(list []scenarios.Scenario) error {
	if len(list) == 0 {
		return errors.New("there is no scenario to run; give your own, or scenarios.Builtin()")
	}
	var errs []error
	for i, s := range list {
		refuse := func(why string) { errs = append(errs, fmt.Errorf("the scenario %q: %s", s.Name, why)) }
		named := func(other scenarios.Scenario) bool { return other.Name == s.Name }
		switch {
		case len(validation.IsDNS1123Label(s.Name)) > 0:
			refuse("its Name becomes part of a namespace's name, so use up to 63 lower-case letters, digits and inner hyphens")
		case s.Name == "inputs":
			refuse("the evidence has a folder of that name; choose another")
		case slices.ContainsFunc(list[:i], named):
			refuse("it is given twice")
		case shadowsBuiltin(s):
			refuse("a built-in scenario with other checks has that name; choose another")
		}
		if s.Run == nil {
			refuse("it has no Run")
		}
		if s.Timeout <= 0 {
			refuse("give it a positive Timeout")
		}
		if len(s.Checks) == 0 {
			refuse("declare its Checks, so that the scenario cannot pass without making them")
		}
		for _, id := range s.Checks {
			if id == "" || slices.Contains(evidence.GenericChecks(), id) {
				refuse(fmt.Sprintf("the check id %q is empty, or is one that every scenario gets", id))
			}
		}
	}
	return errors.Join(errs...)
}

// shadowsBuiltin says that s has the name of a built-in scenario, and the checks of none of its forms.
// A scenario that a later suite adds does not take its name from a program's own, unless that names a suite.
func shadowsBuiltin(s scenarios.Scenario) bool {
	for number := 1; number <= scenarios.NewestSuite; number++ {
		for _, engine := range evidence.Engines() {
			form, ok := catalog.Find(catalog.Suite(engine, number, catalog.SizesOf(s.Name, s.Checks)), s.Name)
			if ok && (s.Suite == 0 || s.Suite == number) && slices.Equal(form.Checks(), s.ForEngine(engine).Checks) {
				return false
			}
		}
	}
	_, builtin := catalog.Find(catalog.Suite(evidence.EngineMongoDB, cmp.Or(s.Suite, 1), nil), s.Name)
	return builtin
}
