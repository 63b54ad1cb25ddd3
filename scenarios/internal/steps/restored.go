package steps

import (
	"context"
	"errors"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

// RestoreRebuilds says whether a restored database may have other members and Secrets than were there before.
// Only MongoDB's backups are known to be loaded into running members.
func RestoreRebuilds(t *sdk.T) bool {
	return t.Declares(declaration.RestoreCreatesDatabase) || t.Engine() != evidence.EngineMongoDB
}

// AwaitRestored finds a database after a restore that has rebuilt it, once it has all its members.
func AwaitRestored(ctx context.Context, t *sdk.T, args sdk.Args) (*sdk.Database, error) {
	if err := sdk.Await(ctx, "the restored database's members", 4*sdk.Patience, func(ctx context.Context) error {
		if _, err := t.Database(ctx, args); errors.As(err, new(*sdk.Miscount)) {
			return err
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return sdk.AwaitDatabase(ctx, t, args)
}
