package replset

import (
	"context"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// The keys of the Secrets that hold an account or the keyfile.
const (
	UsernameKey = "username"
	PasswordKey = "password"
	KeyfileKey  = "keyfile"
)

// Role is a built-in role on one database.
type Role struct {
	Role     string `bson:"role"`
	Database string `bson:"db"`
}

// Account is a SCRAM account in the admin database.
type Account struct {
	Username, Password string
	Roles              []Role
}

// SetAccounts gives each account exactly its password and roles, on a majority of
// members. The member must be the primary.
func (m *Member) SetAccounts(ctx context.Context, accounts ...Account) error {
	return m.withKeyfile(func(c *mongo.Client) error {
		for _, a := range accounts {
			err := Run(ctx, c, a.Command("updateUser"), nil)
			if hasCode(err, codeUserNotFound) {
				err = Run(ctx, c, a.Command("createUser"), nil)
			}
			if err != nil {
				return fmt.Errorf("account %s: %w", a.Username, err)
			}
		}
		return nil
	})
}

// DropAccount drops an account, if it exists. The member must be the primary.
func (m *Member) DropAccount(ctx context.Context, username string) error {
	if err := m.Run(ctx, bson.D{{Key: "dropUser", Value: username}, majority}, nil); !hasCode(err, codeUserNotFound) {
		return err
	}
	return nil
}

// majority is the write concern of a change to an account.
var majority = bson.E{Key: "writeConcern", Value: bson.D{{Key: "w", Value: "majority"}}}

// Command returns createUser or updateUser for the account, with any further fields.
func (a Account) Command(verb string, more ...bson.E) bson.D {
	return append(bson.D{
		{Key: verb, Value: a.Username},
		{Key: "pwd", Value: a.Password},
		{Key: "roles", Value: a.Roles},
		{Key: "mechanisms", Value: []string{scram}},
		majority,
	}, more...)
}
