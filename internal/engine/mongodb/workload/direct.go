package workload

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/assay/assay/internal/check"
)

// Direct is one more client, which talks to a single member. Its writes join the history.
type Direct struct {
	workload *Workload
	client   *mongo.Client
}

// Direct connects to a member and logs in, which shows that the member is reachable.
func (w *Workload) Direct(ctx context.Context, member string) (*Direct, error) {
	client, err := w.connectTo(member)
	if err != nil {
		return nil, err
	}
	d := &Direct{workload: w, client: client}
	if err := d.Ping(ctx); err != nil {
		d.Close()
		return nil, fmt.Errorf("reach %s: %w", member, err)
	}
	return d, nil
}

// Ping succeeds if the member answers.
func (d *Direct) Ping(ctx context.Context) error { return d.client.Ping(ctx, readpref.Nearest()) }

// Close drops the connection.
func (d *Direct) Close() { disconnect(d.client) }

// WriteMajority sends one write, which the member may wait on for wtimeout before it gives up on a majority.
func (d *Direct) WriteMajority(ctx context.Context, wtimeout time.Duration) (check.Operation, error) {
	return d.write(ctx, bson.D{{Key: "w", Value: "majority"}, {Key: "wtimeout", Value: wtimeout.Milliseconds()}})
}

// WriteUnreplicated sends one write with w:1. It counts as confirmed though a rollback can undo it,
// which is how the checkers are shown to notice a real loss.
func (d *Direct) WriteUnreplicated(ctx context.Context) (check.Operation, error) {
	return d.write(ctx, bson.D{{Key: "w", Value: 1}})
}

// write spells the command out, because the driver's own write concern has no wtimeout.
func (d *Direct) write(ctx context.Context, concern bson.D) (check.Operation, error) {
	w := d.workload
	return w.write(ctx, w.config.Clients, func(ctx context.Context, key, value int64) error {
		update := bson.D{{Key: "q", Value: byKey(key)}, {Key: "u", Value: pushing(value)}, {Key: "upsert", Value: true}}
		return d.client.Database(w.config.Database).RunCommand(ctx, bson.D{
			{Key: "update", Value: w.collection}, {Key: "updates", Value: bson.A{update}}, {Key: "writeConcern", Value: concern},
		}).Err()
	})
}
