package steps

import (
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// AsApplication gives use a session that comes as an application does.
func AsApplication(db *sdk.Database, use func(engine.Session) error) error {
	return engine.WithSession(engines.Of(db), engine.Client{Account: db.Application}, use)
}

// OnEachMember gives use a session with each member at once, under the application's account.
func OnEachMember(db *sdk.Database, use func(i int, s engine.Session) error) error {
	return db.EachMember(func(i int, m sdk.Member) error {
		return engine.WithSession(engines.Of(db), engine.Client{Host: m.Host, Account: db.Application}, func(s engine.Session) error { return use(i, s) })
	})
}
