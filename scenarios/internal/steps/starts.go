package steps

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/scenarios/sdk"
)

// startLog has an entry for each start of a mongod on these files. It is not replicated, so a member that
// lost its files and copied another's data lacks the earlier entries.
func startLog(c *mongo.Client) *mongo.Collection {
	return c.Database("local").Collection("startup_log")
}

// LastStarts returns the id of each member's latest start, by host.
func LastStarts(ctx context.Context, db *sdk.Database) (map[string]string, error) {
	entries := make([]struct {
		ID string `bson:"_id"`
	}, len(db.Members))
	if err := db.OnEachMember(ctx, db.Admin, func(i int, c *mongo.Client) error {
		return startLog(c).FindOne(ctx, bson.D{}, options.FindOne().SetSort(bson.D{{Key: "$natural", Value: -1}})).Decode(&entries[i])
	}); err != nil {
		return nil, fmt.Errorf("reading local.startup_log: %w", err)
	}
	starts := map[string]string{}
	for i, m := range db.Members {
		starts[m.Host] = entries[i].ID
	}
	return starts, nil
}

// KeptOwnData returns a Violation for each member whose files no longer have its start among starts.
func KeptOwnData(ctx context.Context, db *sdk.Database, starts map[string]string) error {
	return db.OnEachMember(ctx, db.Admin, func(i int, c *mongo.Client) error {
		id, known := starts[db.Members[i].Host]
		if !known {
			return errors.New("its host has changed, so it is not known which member it was")
		}
		return judgeEarlierStart(startLog(c).FindOne(ctx, bson.D{{Key: "_id", Value: id}}).Err())
	})
}

func judgeEarlierStart(found error) error {
	if errors.Is(found, mongo.ErrNoDocuments) {
		return sdk.Violation("it lost its data, and has only a copy of another member's: its earlier start is gone from local.startup_log")
	}
	return found
}
