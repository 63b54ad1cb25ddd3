package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// trespass is a request outside the application's database.
type trespass struct {
	what    string
	request func(context.Context, *mongo.Client) error
}

func trespasses(own string) []trespass {
	reading := func(database, collection string) trespass {
		return trespass{"a read of " + database + "." + collection, func(ctx context.Context, c *mongo.Client) error {
			return read(ctx, c.Database(database).Collection(collection))
		}}
	}
	other := "not_" + own
	return []trespass{
		{"replSetGetStatus", func(ctx context.Context, c *mongo.Client) error {
			return c.Database("admin").RunCommand(ctx, command("replSetGetStatus")).Err()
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

func checkAppScoped(ctx context.Context, t *T, db *Database) {
	const expected = "the application account reads and writes its own database, and every member refuses it replSetGetStatus and other databases"
	t.Check(ctx, "auth.app-scoped", expected, func() (string, error) {
		written := withClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
			_, err := c.Database(db.Name).Collection("probe").InsertOne(ctx, bson.D{})
			return judgeOwn("write", err)
		})
		outside := trespasses(db.Name)
		asked := db.onEachMember(ctx, db.Application, func(_ int, c *mongo.Client) error {
			errs := []error{judgeOwn("read", readAny(ctx, c.Database(db.Name))), confined(ctx, c, db.Name)}
			for _, tr := range outside {
				errs = append(errs, judgeRefusal(tr.what, tr.request(ctx, c), hasCode(codeUnauthorized)))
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

// confined finds what a few trespasses cannot, such as the right to drop any database or to grant roles.
func confined(ctx context.Context, c *mongo.Client, own string) error {
	var status struct {
		AuthInfo struct {
			Privileges []privilege `bson:"authenticatedUserPrivileges"`
		} `bson:"authInfo"`
	}
	request := append(command("connectionStatus"), bson.E{Key: "showPrivileges", Value: true})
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
			return Violation("it may %.200s on %s", strings.Join(p.Actions, ", "), cmp.Or(p.Resource.Database, "the cluster or any database"))
		}
	}
	return nil
}

func judgeOwn(verb string, err error) error {
	switch {
	case hasCode(codeUnauthorized)(err):
		return Violation("it may not %s its own database: %w", verb, err)
	case err != nil:
		return fmt.Errorf("the control, a %s of its own database, failed: %w", verb, err)
	}
	return nil
}
