package mongodb

import (
	"context"
	"crypto/rand"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	bulkCollection = sequencePrefix + "-bulk"
	// bulkDocuments are more than a dump can buffer, so one whose upload is held keeps its cursor open.
	bulkDocuments = 1536
	// batchDocuments is how many of them fit into one answer to a query.
	batchDocuments = 16 << 20 / engine.BallastBytes
)

func (d dataset) Dump() engine.Dump { return d }

func (d dataset) BreakOff(ctx context.Context) (string, error) {
	read, closed, err := closeBulkCursor(ctx, d.db)
	if !closed {
		return "", err
	}
	return fmt.Sprintf("the dump's cursor was closed after %d of %d documents", read, bulkDocuments), err
}

// closeBulkCursor passes over a cursor that is near its end, which might still deliver all.
func closeBulkCursor(ctx context.Context, db *mongo.Database) (read int, closed bool, err error) {
	cursor, err := db.Client().Database("admin").Aggregate(ctx, bson.A{
		bson.M{"$currentOp": bson.M{"allUsers": true, "idleCursors": true}},
		bson.M{"$match": bson.M{"ns": db.Name() + "." + bulkCollection, "cursor.nDocsReturned": bson.M{"$lt": bulkDocuments - 2*batchDocuments}}},
	})
	if err != nil {
		return 0, false, err
	}
	var open []struct {
		Cursor struct {
			ID   int64 `bson:"cursorId"`
			Read int   `bson:"nDocsReturned"`
		}
	}
	if err := cursor.All(ctx, &open); err != nil || len(open) == 0 {
		return 0, false, err
	}
	var answer struct {
		Killed []int64 `bson:"cursorsKilled"`
	}
	err = db.RunCommand(ctx, bson.D{{Key: "killCursors", Value: bulkCollection}, {Key: "cursors", Value: bson.A{open[0].Cursor.ID}}}).Decode(&answer)
	return open[0].Cursor.Read, len(answer.Killed) > 0, err
}

// FillBulk has the server make the copies, which is far cheaper than sending them.
func (d dataset) FillBulk(ctx context.Context) error {
	filler := make([]byte, engine.BallastBytes)
	_, _ = rand.Read(filler) // documented never to fail
	cursor, err := d.db.Aggregate(ctx, bson.A{
		bson.M{"$documents": bson.A{bson.M{"number": bson.M{"$range": bson.A{0, bulkDocuments}}}}},
		bson.M{"$unwind": "$number"},
		bson.M{"$project": bson.M{"_id": "$number", "filler": bson.M{"$literal": filler}}},
		bson.M{"$out": bulkCollection},
	})
	if err != nil {
		return err
	}
	return cursor.Close(ctx)
}

var endsOfBulk = bson.A{0, bulkDocuments - 1}

// TrimBulk keeps later backups small. One that broke off still lacks the last document.
func (d dataset) TrimBulk(ctx context.Context) error {
	_, err := d.db.Collection(bulkCollection).DeleteMany(ctx, bson.M{"_id": bson.M{"$nin": endsOfBulk}})
	return err
}

func (d dataset) HoldsEndsOfBulk(ctx context.Context) error {
	n, err := d.db.Collection(bulkCollection).CountDocuments(ctx, bson.M{"_id": bson.M{"$in": endsOfBulk}})
	if err == nil && int(n) < len(endsOfBulk) {
		err = sdk.Violation("it holds only a part of the collection %s", bulkCollection)
	}
	return err
}
