// Package scenarios holds the built-in scenarios, and what any scenario is written with: the fixture
// that it acts on and the recorder of its checks.
package scenarios

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Scenario is one story told to an operator, with the checks that judge it.
type Scenario struct {
	Name    string
	Summary string
	// Checks are the ids that Run records. One that it never reaches is inconclusive.
	Checks []string
	// Needs are the operations without which none of the checks can be made.
	Needs []string
	// NeedsData says that none can be made without a MongoDB that Fixture.Database can find.
	NeedsData bool
	// StartsOperator leaves the operator stopped until Run starts it.
	StartsOperator bool
	// Heavy says that it loads the cluster as two others do, and so counts twice against --parallel.
	Heavy bool
	// Timeout bounds Run.
	Timeout time.Duration
	// Run takes the steps and records the checks. An error means that it could not go on, and
	// leaves the scenario inconclusive unless a check failed.
	Run func(ctx context.Context, t *T) error
}

// T is what a running scenario has.
type T struct {
	Fixture
	*Recorder
	// Seed is the source of all of the scenario's random choices.
	Seed uint64
}

// Builtin returns the built-in scenarios.
func Builtin() []Scenario {
	return []Scenario{
		standalone(),
		cluster(),
		scaling(),
		chaos(),
		staleAPIServer(),
		binding(),
		teardown(),
		backupOrphans(),
		dnsOrphans(),
		recovery(),
	}
}

// Named returns one of the built-in scenarios.
func Named(name string) (Scenario, error) {
	var names []string
	for _, s := range Builtin() {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return Scenario{}, fmt.Errorf("there is no built-in scenario %q; they are %s", name, strings.Join(names, ", "))
}
