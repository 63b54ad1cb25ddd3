package sdk_test

import (
	"context"
	"errors"
	"time"

	"github.com/assay/assay/scenarios/sdk"
)

func ExampleStaleView() {
	run := func(ctx context.Context, t *sdk.T) (err error) {
		view, err := t.StaleView(ctx, sdk.StaleOptions{RefuseStreaming: true})
		if err != nil {
			return err
		}
		defer func() {
			err = errors.Join(err, view.Finish(ctx))
			t.Check(ctx, "recreate.served", "the stale view took effect", view.Served)
			t.Check(ctx, "recreate.no-delete", "nothing of the new database is deleted", view.NoWrongfulDelete)
			t.Check(ctx, "recreate.no-write", "nothing of the new database is overwritten", view.NoWrongfulWrite)
		}()
		db := sdk.Args{Name: "db", Members: 1, DeleteVolumes: true}
		if err := t.Do(ctx, sdk.OpCreate, db); err != nil {
			return err
		}
		if err := view.FreezeAtDelete(ctx, db); err != nil {
			return err
		}
		if err := t.Do(ctx, sdk.OpCreate, db); err != nil {
			return err
		}
		if err := view.RestartOperator(ctx); err != nil {
			return err
		}
		return view.Release(ctx)
	}
	_ = sdk.Scenario{Name: "recreate", Checks: []string{"recreate.served", "recreate.no-delete", "recreate.no-write"}, Timeout: 10 * time.Minute, Run: run}
}
