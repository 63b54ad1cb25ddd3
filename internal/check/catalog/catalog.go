// Package catalog says which scenarios and checks each suite has, for the gate, verify and the reports,
// which must not depend on the code that runs them. Its table is generated from the scenarios.
package catalog

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
)

//go:embed catalog.json
var table []byte

// Upgrade names the scenario that starts from the previous release.
const Upgrade = "upgrade"

// Scenario is what is known of a built-in scenario without running it.
type Scenario struct {
	Name string `json:"name"`
	// Suite is the first suite that has it.
	Suite     int  `json:"suite"`
	NeedsData bool `json:"needsData,omitempty"`
	// NeedsPrevious says that it runs only with a previous release.
	NeedsPrevious bool `json:"needsPrevious,omitempty"`
	// Engines are those that have it.
	Engines []string `json:"engines"`
	// Definitions are its checks, without their texts.
	Definitions []evidence.Definition `json:"checks"`
}

// Checks returns the ids of its checks.
func (s Scenario) Checks() (ids []string) {
	for _, d := range s.Definitions {
		ids = append(ids, d.ID)
	}
	return ids
}

// Newest returns the scenarios of the newest suite, with all that any engine or older suite has.
func Newest() (list []Scenario) {
	if err := json.Unmarshal(table, &list); err != nil {
		panic(err) // a test reads the same table
	}
	return list
}

// Names returns the names of the scenarios of all suites.
func Names() (names []string) {
	for _, s := range Newest() {
		names = append(names, s.Name)
	}
	return names
}

// NamesFor returns the names of an engine's scenarios.
func NamesFor(engine string) (names []string) {
	for _, s := range Suite(engine, NewestSuite, nil) {
		names = append(names, s.Name)
	}
	return names
}

// Find returns the scenario of that name in a list.
func Find(list []Scenario, name string) (Scenario, bool) {
	if i := slices.IndexFunc(list, func(s Scenario) bool { return s.Name == name }); i >= 0 {
		return list[i], true
	}
	return Scenario{}, false
}

// ChangedBy returns the ids of the engine's checks that a declaration changes. The evidence needs a list even if there are none.
func ChangedBy(engine, declaration string) []string {
	ids := []string{}
	for _, s := range Suite(engine, NewestSuite, nil) {
		for _, d := range s.Definitions {
			if d.Declaration == declaration && !slices.Contains(ids, d.ID) {
				ids = append(ids, d.ID)
			}
		}
	}
	for _, rule := range check.Rules(NewestSuite) {
		if rule.Declaration == declaration {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

// NewestSuite is the number of the newest suite.
const NewestSuite = 2

// CheckSuite returns an error unless there is such a suite.
func CheckSuite(number int) error {
	if number < 1 || number > NewestSuite {
		return fmt.Errorf("there is no suite %d; this assay has the suites 1 to %d", number, NewestSuite)
	}
	return nil
}

// CheckEngine returns an error unless there is such an engine.
func CheckEngine(engine string) error {
	if !slices.Contains(evidence.Engines(), engine) {
		return fmt.Errorf("there is no engine %q; this assay has %s", engine, strings.Join(evidence.Engines(), " and "))
	}
	return nil
}

// Suite returns an engine's scenarios of a suite, with scaling at the given sizes. It takes the newest suite in
// place of an unknown one, MongoDB in place of an unknown engine, and the default sizes in place of invalid ones.
func Suite(engine string, number int, sizes []int) (list []Scenario) {
	if CheckEngine(engine) != nil {
		engine = evidence.EngineMongoDB
	}
	if CheckSuite(number) != nil {
		number = NewestSuite
	}
	for _, s := range Newest() {
		if s.Suite > number || !slices.Contains(s.Engines, engine) {
			continue
		}
		s.Definitions = slices.DeleteFunc(s.Definitions, func(d evidence.Definition) bool { return d.Suite > number || d.Engine != "" && d.Engine != engine })
		if s.Name == Scaling && CheckSizes(sizes) == nil {
			s.Definitions = withSteps(s.Definitions, sizes)
		}
		list = append(list, s)
	}
	return list
}

// AddedIn returns the first suite in which a scenario has a check, or 0 if none does with the default sizes.
func AddedIn(scenario, id string) int {
	s, _ := Find(Newest(), scenario)
	if i := slices.Index(s.Checks(), id); i >= 0 {
		return max(s.Suite, s.Definitions[i].Suite)
	}
	for _, rule := range check.Rules(NewestSuite) {
		if rule.ID == id {
			return rule.Suite
		}
	}
	return 0
}

// SuiteNote says in a line what a suite does not test. It is empty for the newest.
func SuiteNote(engine string, number int) string {
	switch {
	case CheckSuite(number) != nil:
		return fmt.Sprintf("This version of Assay does not know suite %d. Its newest suite is %d.", number, NewestSuite)
	case number == NewestSuite:
		return ""
	}
	note := fmt.Sprintf("Suite %d is not the newest, which is %d", number, NewestSuite)
	missing := lacks(Suite(engine, number, nil), Suite(engine, NewestSuite, nil))
	if rules := slices.DeleteFunc(check.RuleIDs(NewestSuite), func(id string) bool { return AddedIn("", id) <= number }); len(rules) > 0 {
		missing = append(missing, strings.Join(rules, ", ")+" in any scenario")
	}
	if len(missing) > 0 {
		note += ", so it does not test " + strings.Join(missing, "; ")
	}
	return note + "."
}

// lacks names, by scenario, what newer has and older does not.
func lacks(older, newer []Scenario) (missing []string) {
	for _, s := range newer {
		before, had := Find(older, s.Name)
		added := slices.DeleteFunc(s.Checks(), func(id string) bool { return slices.Contains(before.Checks(), id) })
		if !had {
			missing = append(missing, "the scenario "+s.Name)
		} else if len(added) > 0 {
			missing = append(missing, strings.Join(added, ", ")+" in "+s.Name)
		}
	}
	return missing
}
