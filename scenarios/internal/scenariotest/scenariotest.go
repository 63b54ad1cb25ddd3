// Package scenariotest has the stubs that the tests of several scenarios share.
package scenariotest

import (
	"context"
	"testing"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/sdk"
)

// ScriptedFault answers each Confirm with the next of its errors, and then with nil.
type ScriptedFault struct {
	Confirms []error
	HealErr  error
	Healed   bool
}

// Confirm returns the next of Confirms.
func (f *ScriptedFault) Confirm(context.Context) (err error) {
	if len(f.Confirms) > 0 {
		err, f.Confirms = f.Confirms[0], f.Confirms[1:]
	}
	return err
}

// Heal returns HealErr.
func (f *ScriptedFault) Heal(context.Context) error {
	f.Healed = true
	return f.HealErr
}

// Operation is an operation that is done when the function returns.
type Operation func(context.Context) error

// Wait calls the function.
func (o Operation) Wait(ctx context.Context) error { return o(ctx) }

// Finds is a fixture that finds one database under every name.
type Finds struct {
	sdk.Fixture
	DB *sdk.Database
}

// Database returns DB.
func (f Finds) Database(context.Context, sdk.Args) (*sdk.Database, error) { return f.DB, nil }

// Healthy is an environment in which nothing breaks.
type Healthy struct{}

// Disturbed returns nil.
func (Healthy) Disturbed(context.Context) error { return nil }

// Healthy returns nil.
func (Healthy) Healthy(context.Context, time.Time) error { return nil }

// VerdictOf is what a check makes of an error in a healthy cluster.
func VerdictOf(t *testing.T, err error) evidence.Verdict {
	r := sdk.NewRecorder("test", Healthy{}, func(string) {})
	r.Check(t.Context(), "id", "", func() (string, error) { return "", err })
	return r.Finish(nil).Checks[0].Verdict
}
