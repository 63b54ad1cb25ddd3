package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/scenarios"
)

// Newest returns the scenarios of the newest suite, which has all that the older ones have.
func Newest() []scenarios.Scenario {
	list, _ := scenarios.Suite(scenarios.NewestSuite) // that suite exists
	return list
}

// Find returns the scenario of that name in a list.
func Find(list []scenarios.Scenario, name string) (scenarios.Scenario, bool) {
	if i := slices.IndexFunc(list, func(s scenarios.Scenario) bool { return s.Name == name }); i >= 0 {
		return list[i], true
	}
	return scenarios.Scenario{}, false
}

// AddedIn returns the first suite in which a scenario has a check, or 0 if none does with the default sizes.
func AddedIn(scenario, id string) int {
	for number := 1; number <= scenarios.NewestSuite; number++ {
		list, _ := scenarios.Suite(number)
		if s, _ := Find(list, scenario); slices.Contains(s.Checks, id) {
			return number
		}
	}
	return 0
}

// SuiteNote says in a line what a suite does not test. It is empty for the newest.
func SuiteNote(number int) string {
	list, err := scenarios.Suite(number)
	switch {
	case err != nil:
		return fmt.Sprintf("Suite %d is not known to this assay, whose newest is %d.", number, scenarios.NewestSuite)
	case number == scenarios.NewestSuite:
		return ""
	}
	note := fmt.Sprintf("Suite %d is not the newest, which is %d", number, scenarios.NewestSuite)
	if missing := lacks(list, Newest()); len(missing) > 0 {
		note += ", so it does not test " + strings.Join(missing, "; ")
	}
	return note + "."
}

// lacks names, by scenario, what newer has and older does not.
func lacks(older, newer []scenarios.Scenario) (missing []string) {
	for _, s := range newer {
		before, had := Find(older, s.Name)
		added := slices.DeleteFunc(slices.Clone(s.Checks), func(id string) bool { return slices.Contains(before.Checks, id) })
		if !had {
			missing = append(missing, "the scenario "+s.Name)
		} else if len(added) > 0 {
			missing = append(missing, strings.Join(added, ", ")+" in "+s.Name)
		}
	}
	return missing
}
