// Package engines picks the engine for a database.
package engines

import (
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
