// Package engines picks the engine for a database.
package engines

import (
	"context"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/postgres"
	"github.com/assay/assay/scenarios/sdk"
)

// Of returns the engine that works on db.
func Of(db *sdk.Database) engine.Engine {
	if db.Engine == evidence.EnginePostgres {
		return postgres.New(db)
	}
	return mongodb.New(db)
}

// LoginRefusal returns db's sdk.Database.LoginRefusal. Any error but a refusal is for the checks to report.
func LoginRefusal(db *sdk.Database) func(context.Context, sdk.Member, sdk.Account) error {
	return func(ctx context.Context, m sdk.Member, account sdk.Account) error {
		if err := Of(db).Try(ctx, engine.Client{Host: m.Host, Account: account}, engine.Connect); engine.Refused(engine.LoginRefused)(err) {
			return err
		}
		return nil
	}
}
