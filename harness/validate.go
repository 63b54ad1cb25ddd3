package harness

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/assay/assay/evidence"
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
			refuse("its Name goes into a namespace's, so use up to 63 lower-case letters, digits and inner hyphens")
		case s.Name == "inputs":
			refuse("the evidence has a folder of that name; choose another")
		case slices.ContainsFunc(list[:i], named):
			refuse("it is given twice")
		case slices.ContainsFunc(scenarios.Builtin(), func(b scenarios.Scenario) bool { return named(b) && !slices.Equal(b.Checks, s.Checks) }):
			refuse("a built-in scenario with other checks has that name; choose another")
		}
		if s.Run == nil {
			refuse("it has no Run")
		}
		if s.Timeout <= 0 {
			refuse("give it a positive Timeout")
		}
		if len(s.Checks) == 0 {
			refuse("declare its Checks, so that one that is never made cannot pass")
		}
		for _, id := range s.Checks {
			if id == "" || slices.Contains(evidence.GenericChecks(), id) {
				refuse(fmt.Sprintf("the check id %q is empty, or is one that every scenario gets", id))
			}
		}
	}
	return errors.Join(errs...)
}
