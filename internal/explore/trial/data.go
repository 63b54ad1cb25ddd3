package trial

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/scenarios/sdk"
)

const documentsPerStep = 20

// document names the database that it was written to, so that no other's data can pass for it.
type document struct {
	Database string `bson:"database"`
	Number   int    `bson:"number"`
}

// tryData reads back what earlier steps wrote to the present database, and writes more.
func (r *Trial) tryData(ctx context.Context, n int) error {
	key, err := r.target(sdk.OpCreate, r.args(n))
	if err != nil {
		return err
	}
	resource := r.state.last(key)
	// What a deleted database of the same name held went with it, as the workload asked.
	r.written = slices.DeleteFunc(r.written, func(d document) bool { return resource.Gone || d.Database != resource.UID })
	if _, err := r.t.Database(ctx, r.args(n)); resource.Gone || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	more := make([]document, documentsPerStep)
	for i := range more {
		more[i] = document{Database: resource.UID, Number: len(r.written) + i}
	}
	var found []document
	if err := sdk.Await(ctx, "the database to answer", 2*patience, func(ctx context.Context) (err error) {
		found, err = r.writeAndRead(ctx, n, more)
		return err
	}); err != nil {
		return err
	}
	r.written = append(r.written, more...)
	r.Record.Documents = len(r.written)
	if lost := slices.DeleteFunc(slices.Clone(r.written), func(d document) bool { return slices.Contains(found, d) }); len(lost) > 0 {
		r.t.Check(ctx, oracle.DataIntact, "every document is read back", func() (string, error) {
			return "", sdk.Violation("after step %d, %d of %d documents are lost or changed", n, len(lost), len(r.written))
		})
	}
	return nil
}

// writeAndRead may be tried again, since a document that is there twice does no harm.
func (r *Trial) writeAndRead(ctx context.Context, n int, more []document) (found []document, err error) {
	db, err := r.t.Database(ctx, r.args(n))
	if err != nil {
		return nil, err
	}
	if _, err := db.AwaitHealthy(ctx); err != nil {
		return nil, err
	}
	client, err := mongo.Connect(db.Options(db.Application))
	if err != nil {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = client.Disconnect(ctx)
	}()
	collection := client.Database(db.Name).Collection("explore")
	if _, err := collection.InsertMany(ctx, more); err != nil {
		return nil, err
	}
	cursor, err := collection.Find(ctx, struct{}{})
	if err == nil {
		err = cursor.All(ctx, &found)
	}
	return found, err
}
