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
			err := Run(ctx, c, a.command("updateUser"), nil)
			if hasCode(err, codeUserNotFound) {
				err = Run(ctx, c, a.command("createUser"), nil)
			}
			if err != nil {
				return fmt.Errorf("account %s: %w", a.Username, err)
			}
		}
		return nil
	})
}

func (a Account) command(verb string) bson.D {
	return bson.D{
		{Key: verb, Value: a.Username},
		{Key: "pwd", Value: a.Password},
		{Key: "roles", Value: a.Roles},
		{Key: "mechanisms", Value: []string{scram}},
		{Key: "writeConcern", Value: bson.D{{Key: "w", Value: "majority"}}},
	}
}
