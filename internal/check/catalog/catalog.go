// Package catalog says which scenarios and checks each suite has, for the gate, verify and the reports,
// which must not depend on the code that runs them. Its table is generated from the scenarios.
package catalog

import (
	_ "embed"
	"encoding/json"
	"slices"

	"github.com/assay/assay/evidence"
)

//go:embed catalog.json
var table []byte

// Scenario is what is known of a built-in scenario without running it.
type Scenario struct {
	Name string `json:"name"`
	// Suite is the first suite that has it.
	Suite     int  `json:"suite"`
	NeedsData bool `json:"needsData,omitempty"`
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

// Newest returns the scenarios of the newest suite, which has all that the older ones have.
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

// Find returns the scenario of that name in a list.
func Find(list []Scenario, name string) (Scenario, bool) {
	if i := slices.IndexFunc(list, func(s Scenario) bool { return s.Name == name }); i >= 0 {
		return list[i], true
	}
	return Scenario{}, false
}

// ChangedBy returns the ids of the checks that a declaration changes.
func ChangedBy(declaration string) (ids []string) {
	for _, s := range Newest() {
		for _, d := range s.Definitions {
			if d.Declaration == declaration && !slices.Contains(ids, d.ID) {
				ids = append(ids, d.ID)
			}
		}
	}
	return ids
}
