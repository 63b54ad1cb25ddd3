package scenarios

import (
	"context"
	"errors"
	"fmt"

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
			errs := []error{judgeOwn("read", readAny(ctx, c.Database(db.Name)))}
			for _, tr := range outside {
				errs = append(errs, judgeRefusal(tr.what, tr.request(ctx, c), hasCode(codeUnauthorized)))
			}
			return errors.Join(errs...)
		})
		return fmt.Sprintf("it wrote and read %q, and each of %d members answered Unauthorized to %d requests outside it",
			db.Name, len(db.Members), len(outside)), errors.Join(written, asked)
	})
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
