//go:build slow

// Package soak_test makes a run that lasts longer than an apiserver keeps any watch open.
package soak_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/harness"
	"github.com/assay/assay/scenarios/sdk"
)

// An apiserver ends a watch after 30 to 60 minutes.
const length = 70 * time.Minute

var lasts = sdk.Check{ID: "soak.lasts", Expected: "the database stays healthy, and is seen to grow at the end"}

func soak(ctx context.Context, t *sdk.T) error {
	t.Judge(ctx, lasts, func() (string, error) {
		db, err := t.Provide(ctx, sdk.OpCreate, sdk.Args{Name: "db", Members: 1})
		for end := time.Now().Add(length); err == nil && time.Now().Before(end); {
			select {
			case <-time.After(5 * time.Minute):
				_, err = db.AwaitHealthy(ctx)
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		if err == nil {
			// The new pods and Secrets come through watches that have all been resumed.
			_, err = t.Provide(ctx, sdk.OpScale, sdk.Args{Name: "db", Members: 3})
		}
		return "it did", err
	})
	return nil
}

func TestALongRunPasses(t *testing.T) {
	scenario := sdk.Scenario{
		Name: "soak", Summary: "A database is left alone for a long time", Needs: []string{sdk.OpCreate, sdk.OpScale}, NeedsData: true,
		Timeout: length + 10*time.Minute, Run: soak,
	}.With(lasts)
	result, err := harness.Run(t.Context(), harness.Options{Out: t.TempDir(), BinDir: "../../bin", Flags: []string{"--timeout", "85m"}, Progress: t.Output()}, scenario)
	require.NoError(t, err)
	require.Equal(t, evidence.Pass, result.Run.Verdict, result)
}
