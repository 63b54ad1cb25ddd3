package standalone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/steps"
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
			return mongodb.Read(ctx, c.Database(database).Collection(collection))
		}}
	}
	other := "not_" + own
	return []foreignRequest{
		{"replSetGetStatus", func(ctx context.Context, c *mongo.Client) error {
			return c.Database("admin").RunCommand(ctx, mongodb.Command("replSetGetStatus")).Err()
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

func testAppScoped(ctx context.Context, t *sdk.T, db *sdk.Database) {
	t.Judge(ctx, checkAppScoped, func() (string, error) {
		written := mongodb.WithClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
			_, err := c.Database(db.Name).Collection("probe").InsertOne(ctx, bson.D{})
			return steps.JudgeOwn("write", err)
		})
		outside := foreignRequests(db.Name)
		asked := db.OnEachMember(ctx, db.Application, func(_ int, c *mongo.Client) error {
			errs := []error{steps.JudgeOwn("read", mongodb.ReadAny(ctx, c.Database(db.Name))), confined(ctx, c, db.Name)}
			for _, r := range outside {
				errs = append(errs, sdk.JudgeRefusal(r.what, r.request(ctx, c), mongodb.HasCode(mongodb.CodeUnauthorized)))
			}
			return errors.Join(errs...)
		})
		return fmt.Sprintf("it wrote and read %q, and each of %d members answered Unauthorized to %d requests outside it and listed no privilege there",
			db.Name, len(db.Members), len(outside)), errors.Join(written, asked)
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
	request := append(mongodb.Command("connectionStatus"), bson.E{Key: "showPrivileges", Value: true})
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
