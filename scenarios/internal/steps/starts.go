package steps

import (
	"context"

	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// LastStarts returns a mark of the files on which each member last started, by host.
func LastStarts(ctx context.Context, db *sdk.Database) (map[string]string, error) {
	return engines.Of(db).FileMarks(ctx)
}

// KeptOwnData returns a Violation for each member that has, without good reason, other files than at its start among starts.
func KeptOwnData(ctx context.Context, db *sdk.Database, starts map[string]string) error {
	_, err := engines.Of(db).KeptFiles(ctx, starts)
	return err
}
