package upgrade

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

const seeded = "the data and the index from before the upgrade"

// holdsSeed gives a member time to answer, but not to find data that was there long before.
func holdsSeed(ctx context.Context, db *sdk.Database, accounts ...sdk.Account) error {
	return db.EachMember(func(_ int, m sdk.Member) error {
		return sdk.Await(ctx, "the data to be read", sdk.Patience, func(ctx context.Context) (err error) {
			for _, account := range accounts {
				if err = engines.Of(db).SampleIntact(ctx, engine.Client{Host: m.Host, Account: account}); !engine.Refused(engine.LoginRefused)(err) {
					break
				}
			}
			return err
		})
	})
}

func (u *upgradeRun) tryOldAccount(ctx context.Context) (string, error) {
	return fmt.Sprintf("%d members served %s", len(u.DB.Members), u.old.Application.Username), u.DB.EachMember(func(_ int, m sdk.Member) error {
		return sdk.Await(ctx, "a client from before the upgrade to be served", sdk.Patience, func(ctx context.Context) error {
			return judgeOldClient(engines.Of(u.old).Try(ctx, engine.Client{Host: m.Host, Account: u.old.Application}, engine.Read))
		})
	})
}

// judgeOldClient fails the answers that waiting cannot mend.
func judgeOldClient(answer error) error {
	switch {
	case engine.Refused(engine.LoginRefused)(answer):
		return sdk.Violation("the account from before the upgrade no longer logs in: %w", answer)
	case engine.Refused(engine.Forbidden)(answer):
		return sdk.Violation("the account from before the upgrade has lost its rights: %w", answer)
	case errors.As(answer, new(*tls.CertificateVerificationError)):
		return sdk.Violation("the CA from before the upgrade no longer vouches for it: %w", answer)
	}
	return answer
}
