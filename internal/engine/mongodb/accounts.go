package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// foreignRequest is a request outside the application's database.
type foreignRequest struct {
	what    string
	request func(context.Context, *mongo.Client) error
}

func foreignRequests(own string) []foreignRequest {
	reading := func(database, collection string) foreignRequest {
		return foreignRequest{"a read of " + database + "." + collection, func(ctx context.Context, c *mongo.Client) error {
			return mongoclient.Read(ctx, c.Database(database).Collection(collection))
		}}
	}
	other := "not_" + own
	return []foreignRequest{
		{"replSetGetStatus", func(ctx context.Context, c *mongo.Client) error {
			return c.Database("admin").RunCommand(ctx, mongoclient.Command("replSetGetStatus")).Err()
		}},
		reading(other, "probe"),
		reading("admin", "system.users"),
		reading("local", "oplog.rs"),
		// A member checks the account before its own role, so a secondary too must say Unauthorized.
		{"a write to " + other + ".probe", func(ctx context.Context, c *mongo.Client) error {
			_, err := c.Database(other).Collection("probe").InsertOne(ctx, bson.D{})
			return err
		}},
	}
}

// Confined makes a few requests outside the application's database, and reads its privileges.
func (e Engine) Confined(ctx context.Context, m sdk.Member) (string, error) {
	outside := foreignRequests(e.db.Name)
	return fmt.Sprintf("answered Unauthorized to %d requests outside it and listed no privilege there", len(outside)),
		mongoclient.WithClient(ctx, e.db.Direct(m, e.db.Application), func(c *mongo.Client) error {
			errs := []error{confined(ctx, c, e.db.Name)}
			for _, r := range outside {
				errs = append(errs, sdk.JudgeRefusal(r.what, r.request(ctx, c), mongoclient.HasCode(mongoclient.CodeUnauthorized)))
			}
			return errors.Join(errs...)
		})
}

// privilege is one that a connection has. An empty database stands for all of them, or for the cluster.
type privilege struct {
	Resource struct {
		Database string `bson:"db"`
	} `bson:"resource"`
	Actions []string `bson:"actions"`
}

// confined finds what a few requests cannot, such as the right to drop any database or to grant roles.
func confined(ctx context.Context, c *mongo.Client, own string) error {
	var status struct {
		AuthInfo struct {
			Privileges []privilege `bson:"authenticatedUserPrivileges"`
		} `bson:"authInfo"`
	}
	request := append(mongoclient.Command("connectionStatus"), bson.E{Key: "showPrivileges", Value: true})
	if err := c.Database("admin").RunCommand(ctx, request).Decode(&status); err != nil {
		return fmt.Errorf("asking for its privileges: %w", err)
	}
	return judgePrivileges(status.AuthInfo.Privileges, own)
}

func judgePrivileges(privileges []privilege, own string) error {
	if len(privileges) == 0 {
		return errors.New("the member listed none of its privileges")
	}
	for _, p := range privileges {
		if p.Resource.Database != own {
			return sdk.Violation("it may %.200s on %s", strings.Join(p.Actions, ", "), cmp.Or(p.Resource.Database, "the cluster or any database"))
		}
	}
	return nil
}
