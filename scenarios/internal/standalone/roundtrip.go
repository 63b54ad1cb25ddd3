package standalone

import (
	"context"
	"fmt"

	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

func testRoundTrip(ctx context.Context, t *sdk.T, db *sdk.Database) {
	t.Judge(ctx, checkRoundTrip, func() (string, error) {
		doc, err := steps.EveryType(steps.RoundTripID)
		if err != nil {
			return "", err
		}
		if err := steps.WriteEveryType(ctx, db); err != nil {
			return "", fmt.Errorf("writing the document: %w", err)
		}
		return fmt.Sprintf("all %d bytes are the same on each of %d members", len(doc), len(db.Members)), steps.RoundTripIntact(ctx, db)
	})
}
