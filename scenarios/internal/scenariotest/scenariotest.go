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

func (f *ScriptedFault) Confirm(context.Context) (err error) {
	if len(f.Confirms) > 0 {
		err, f.Confirms = f.Confirms[0], f.Confirms[1:]
	}
	return err
}

func (f *ScriptedFault) Heal(context.Context) error {
	f.Healed = true
	return f.HealErr
}

type Operation func(context.Context) error

func (o Operation) Wait(ctx context.Context) error { return o(ctx) }

type Healthy struct{}

func (Healthy) Disturbed(context.Context) error          { return nil }
func (Healthy) Healthy(context.Context, time.Time) error { return nil }

// VerdictOf is what a check makes of an error in a healthy cluster.
func VerdictOf(t *testing.T, err error) evidence.Verdict {
	r := sdk.NewRecorder("test", Healthy{}, func(string) {})
	r.Check(t.Context(), "id", "", func() (string, error) { return "", err })
	return r.Finish(nil).Checks[0].Verdict
}
