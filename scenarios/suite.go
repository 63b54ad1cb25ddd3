package scenarios

import (
	"fmt"
	"strings"
)

// NewestSuite is the number of the newest suite. A suite is a fixed list of scenarios and checks, so
// that a check which is added later does not change the result of an older profile, policy or run.
const NewestSuite = 2

// Suite returns the built-in scenarios of a suite, from 1 to NewestSuite.
func Suite(number int) ([]Scenario, error) {
	if number < 1 || number > NewestSuite {
		return nil, fmt.Errorf("there is no suite %d; this assay has the suites 1 to %d", number, NewestSuite)
	}
	return suite(number), nil
}

func suite(number int) []Scenario {
	list := []Scenario{
		standalone(),
		cluster(),
		scaling(DefaultSizes()),
		chaos(number),
		staleAPIServer(),
		binding(),
		teardown(),
		backupOrphans(),
		dnsOrphans(),
		recovery(),
	}
	for i := range list {
		list[i].Suite = number
	}
	return list
}

// Builtin returns the scenarios of suite 1.
func Builtin() []Scenario { return suite(1) }

// Named returns a built-in scenario as it is in the first suite that has it.
func Named(name string) (Scenario, error) {
	var names []string
	for number := 1; number <= NewestSuite; number++ {
		names = nil
		for _, s := range suite(number) {
			if s.Name == name {
				return s, nil
			}
			names = append(names, s.Name)
		}
	}
	return Scenario{}, fmt.Errorf("there is no built-in scenario %q; they are %s", name, strings.Join(names, ", "))
}
