package credentials

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// grow makes the operator log in, which one that still uses the old password cannot.
func grow(ctx context.Context, t *sdk.T, args sdk.Args) (string, error) {
	if err := t.Do(ctx, sdk.OpScale, args); err != nil {
		return "", fmt.Errorf("after the change, the operator did not grow the database: %w", err)
	}
	_, _, err := awaitHealthy(ctx, t, args)
	return fmt.Sprintf("the operator then grew the database to %d members", args.Members), err
}

// restart restarts the operator and a replica, either of which may bring an old password back.
func restart(ctx context.Context, t *sdk.T, args sdk.Args) error {
	db, primary, err := awaitHealthy(ctx, t, args)
	if err != nil {
		return sdk.Inconclusive(err)
	}
	if err := errors.Join(t.StopOperator(ctx), t.StartOperator(ctx)); err != nil {
		return sdk.Inconclusive(err)
	}
	replica := db.Members[0]
	if replica.Host == primary.Host {
		replica = db.Members[1]
	}
	faults := t.Faults(ctx)
	deletion, err := faults.DeletePod(ctx, db, replica)
	if err == nil {
		err = errors.Join(deletion.Confirm(ctx), deletion.Heal(ctx))
	}
	if err = errors.Join(err, faults.Close()); err == nil {
		_, _, err = awaitHealthy(ctx, t, args)
	}
	if err != nil {
		return fmt.Errorf("restarting %s after the change: %w", replica.Pod, err)
	}
	return nil
}

func awaitHealthy(ctx context.Context, t *sdk.T, args sdk.Args) (db *sdk.Database, primary sdk.Member, err error) {
	if db, err = sdk.AwaitDatabase(ctx, t, args); err == nil {
		server := engines.Of(db)
		primary, err = server.AwaitHealthy(ctx, server.FailoverPatience())
	}
	return db, primary, err
}

// doubt takes back the pass of a change that had taken effect.
func (c *change) doubt(ctx context.Context, changed bool, why error) {
	if changed {
		c.Abandon(ctx, why, c.accepted)
	}
}
