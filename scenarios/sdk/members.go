package sdk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
)

// AwaitDatabase allows for an operator that writes its Secrets, or makes its accounts, after it has said
// that it is done. One that stays away may be misnamed in the profile, so running out is no stall.
func AwaitDatabase(ctx context.Context, f Fixture, args Args) (db *Database, err error) {
	_ = Await(ctx, "the database's Secrets and accounts", Patience, func(bounded context.Context) error {
		if db, err = f.Database(ctx, args); errors.Is(err, errors.ErrUnsupported) {
			return nil
		} else if err != nil {
			return err
		}
		return db.accountsMade(bounded)
	})
	return db, err
}

func (db *Database) accountsMade(ctx context.Context) error {
	if len(db.Members) == 0 || db.LoginRefusal == nil {
		return nil
	}
	return db.EachMember(func(_ int, m Member) error {
		for _, account := range []Account{db.Admin, db.Application} {
			if err := db.LoginRefusal(ctx, m, account); err != nil {
				return fmt.Errorf("the account %s: %w", account.Username, err)
			}
		}
		return nil
	})
}

// AwaitHealthy waits until every member lists exactly the expected members, all of them up, and the
// same primary, which it returns. Members hear of each other only by heartbeats, hence the wait.
func (db *Database) AwaitHealthy(ctx context.Context) (primary Member, err error) {
	return db.AwaitHealthyWithin(ctx, Patience)
}

// AwaitHealthyWithin is AwaitHealthy with a limit other than Patience.
func (db *Database) AwaitHealthyWithin(ctx context.Context, within time.Duration) (primary Member, err error) {
	clients := make([]*mongo.Client, len(db.Members))
	for i, m := range db.Members {
		if clients[i], err = mongo.Connect(db.Direct(m, db.Admin)); err != nil {
			return Member{}, err
		}
		defer mongoclient.Disconnect(ctx, clients[i])
	}
	err = Await(ctx, "the members to agree", within, func(ctx context.Context) error {
		views := make([]mongoclient.MemberView, len(db.Members))
		err := db.EachMember(func(i int, _ Member) error {
			return clients[i].Database("admin").RunCommand(ctx, mongoclient.Command("replSetGetStatus")).Decode(&views[i])
		})
		if err != nil {
			return err
		}
		i, err := mongoclient.AgreedPrimary(db.Hosts(), views)
		primary = db.Members[i]
		return err
	})
	return primary, err
}
