package workload

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/assay/assay/internal/check"
)

// listLength is how many writes share a list. Short lists keep reads small and each search for an
// order independent of the length of the history.
const listLength = 16

// list is the stored form of one list.
type list struct {
	Key    int64   `bson:"_id"`
	Values []int64 `bson:"values"`
}

// sentTo is the context key under which an operation asks to be told where its command goes.
type sentTo struct{}

// noteSent is called by the driver, on the caller's goroutine, before it writes a command to a socket.
func noteSent(ctx context.Context, e *event.CommandStartedEvent) {
	if member, ok := ctx.Value(sentTo{}).(*string); ok {
		*member, _, _ = strings.Cut(e.ConnectionID, "[-")
	}
}

// appender sends one write.
type appender func(ctx context.Context, key, value int64) error

func byKey(key int64) bson.D { return bson.D{{Key: "_id", Value: key}} }

func pushing(value int64) bson.D {
	return bson.D{{Key: "$push", Value: bson.D{{Key: "values", Value: value}}}}
}

func push(lists *mongo.Collection) appender {
	return func(ctx context.Context, key, value int64) error {
		_, err := lists.UpdateOne(ctx, byKey(key), pushing(value), options.UpdateOne().SetUpsert(true))
		return err
	}
}

// write appends the next value and records the outcome. Only a write that never left the client is
// failed: no error of a server proves that a write was not applied first.
func (w *Workload) write(ctx context.Context, client int, send appender) (check.Operation, error) {
	value := w.lastValue.Add(1)
	op := check.Operation{Client: client, Kind: check.OpWrite, Key: value / listLength, Value: value, Start: time.Since(w.started)}
	err := send(context.WithValue(ctx, sentTo{}, &op.Member), op.Key, op.Value)
	op.End = time.Since(w.started)
	switch {
	case err == nil:
		op.Outcome = check.Confirmed
		w.lastConfirmedKey.Store(op.Key)
	case op.Member == "":
		op.Outcome, op.Error = check.Failed, brief(err)
	default:
		op.Outcome, op.Error = check.Ambiguous, brief(err)
	}
	w.record(op)
	return op, err
}

// read fetches the list of the last confirmed write, which is where a stale answer would show.
func (w *Workload) read(ctx context.Context, client int, lists *mongo.Collection) {
	op := check.Operation{Client: client, Kind: check.OpRead, Key: w.lastConfirmedKey.Load(), Start: time.Since(w.started)}
	var found list
	err := lists.FindOne(context.WithValue(ctx, sentTo{}, &op.Member), byKey(op.Key)).Decode(&found)
	op.End = time.Since(w.started)
	if err == nil || errors.Is(err, mongo.ErrNoDocuments) {
		op.Outcome, op.Seen = check.Confirmed, found.Values
	} else {
		op.Outcome, op.Error = check.Failed, brief(err)
	}
	w.record(op)
}

// brief drops the description of the whole topology that the driver adds to some errors.
func brief(err error) string {
	text, _, _ := strings.Cut(err.Error(), ", current topology:")
	return text
}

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
