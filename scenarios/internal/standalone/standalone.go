// Package standalone is the built-in scenario standalone.
package standalone

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "standalone",
		Summary:   "A database with one member: its health, TLS, accounts, data, metrics and certificate renewal",
		Needs:     []string{sdk.OpCreate},
		Engines:   evidence.Engines(),
		NeedsData: true,
		Timeout:   10 * time.Minute,
		Run:       func(ctx context.Context, t *sdk.T) error { return Run(ctx, t, 1) },
	}.With(Checks()...)
}

// Run makes the checks on a database of that size, and any more before it renews the certificates.
func Run(ctx context.Context, t *sdk.T, members int, more ...func(context.Context, *sdk.T, *sdk.Database)) error {
	args := sdk.Args{Name: "db", Members: members}

	t.Step("create the database")
	db, healthy := steps.CreateHealthy(ctx, t, args)
	if !healthy {
		return nil
	}

	t.Step("try to get in without TLS, trust or an account")
	checkRefusals(ctx, t, db)

	t.Step("write and read")
	testRoundTrip(ctx, t, db)
	testAppScoped(ctx, t, db)
	testMonitoring(ctx, t, db)
	for _, check := range more {
		check(ctx, t, db)
	}

	return checkRenewals(ctx, t, db, args)
}

// roundTripOf returns the check of the engine's own types.
func roundTripOf(t *sdk.T) sdk.Check {
	return roundTrips[slices.IndexFunc(roundTrips, t.Makes)]
}

func testRoundTrip(ctx context.Context, t *sdk.T, db *sdk.Database) {
	t.Judge(ctx, roundTripOf(t), func() (string, error) {
		e := engines.Of(db)
		if err := e.WriteEveryType(ctx); err != nil {
			return "", fmt.Errorf("writing the values: %w", err)
		}
		return fmt.Sprintf("every value is the same on each of %d members", len(db.Members)), e.EveryTypeIntact(ctx)
	})
}
