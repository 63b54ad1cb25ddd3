package steps

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// AwaitDatabase is sdk.AwaitDatabase for every engine: it allows for an operator that writes its Secrets,
// or makes its accounts, after it has said that it is done.
func AwaitDatabase(ctx context.Context, f sdk.Fixture, args sdk.Args) (db *sdk.Database, err error) {
	_ = sdk.Await(ctx, "the database's Secrets and accounts", sdk.Patience, func(bounded context.Context) error {
		if db, err = f.Database(ctx, args); errors.Is(err, errors.ErrUnsupported) {
			return nil
		} else if err != nil {
			return err
		}
		return accountsMade(bounded, db)
	})
	return db, err
}

// accountsMade returns an error only for a refused login. Any other is for the checks to report.
func accountsMade(ctx context.Context, db *sdk.Database) error {
	return db.EachMember(func(_ int, m sdk.Member) error {
		for _, account := range []sdk.Account{db.Admin, db.Application} {
			if err := engines.Of(db).Try(ctx, engine.Client{Host: m.Host, Account: account}, engine.Connect); engine.Refused(engine.LoginRefused)(err) {
				return fmt.Errorf("the account %s: %w", account.Username, err)
			}
		}
		return nil
	})
}

// Provide does an operation that leaves a running database, such as create or scale, and returns it.
func Provide(ctx context.Context, t *sdk.T, operation string, args sdk.Args) (*sdk.Database, error) {
	if err := t.Do(ctx, operation, args); err != nil {
		return nil, err
	}
	return AwaitDatabase(ctx, t, args)
}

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
