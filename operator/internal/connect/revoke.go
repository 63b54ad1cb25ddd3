package connect

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/replset"
)

// Revoke drops an account, if it exists, and ends what it has running on each member.
// Only dropping it makes its open connections useless; a new password would not. A
// member that does not answer now drops it when it catches up.
func (s *Set) Revoke(ctx context.Context, username string) error {
	if err := s.Primary.DropAccount(ctx, username); err != nil {
		return err
	}
	for _, m := range s.Members {
		if err := endSessions(ctx, m, username); err != nil {
			return err
		}
	}
	return nil
}

// endSessions waits for the drop to arrive first, or the account could start anew.
func endSessions(ctx context.Context, m *replset.Member, username string) error {
	var info struct{ Users []struct{} }
	if err := m.Run(ctx, bson.D{{Key: "usersInfo", Value: username}}, &info); err != nil {
		return err
	}
	if len(info.Users) > 0 {
		return outcome.Wait("Revoking", "waiting for every member to drop the account %s", username)
	}
	user := bson.D{{Key: "user", Value: username}, {Key: "db", Value: "admin"}}
	return m.Run(ctx, bson.D{{Key: "killAllSessions", Value: bson.A{user}}}, nil)
}
