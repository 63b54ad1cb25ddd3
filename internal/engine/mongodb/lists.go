package mongodb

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
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
)

// maxConnecting is the size of the driver's pool.
const maxConnecting = 100

// Histories keeps lists in one database of the replica set that Options reach. Those are not changed.
type Histories struct {
	Options  *options.ClientOptions
	Database string
}

// OpenLists keeps them in the application's database.
func (e Engine) OpenLists(o engine.ListOptions) (engine.Lists, error) {
	return Histories{e.db.Options(e.db.Application), e.db.Name}.OpenLists(o)
}

// OpenLists makes a client that sends each operation at most once and notes where it went.
func (h Histories) OpenLists(o engine.ListOptions) (engine.Lists, error) {
	own := options.Client().SetRetryWrites(false).SetRetryReads(false).SetMaxAdaptiveRetries(0).SetMonitor(&event.CommandMonitor{Started: noteSent})
	if o.Host != "" {
		own.SetHosts([]string{o.Host}).SetDirect(true)
	} else {
		// Polling would add the driver's delay in noticing a new primary to every outage.
		own.SetServerMonitoringMode(options.ServerMonitoringModeStream)
		// A dial to a pod that has gone hangs for 30 s. By default two of those keep the driver from making any other.
		own.SetMaxConnecting(maxConnecting)
	}
	if o.Connected != nil {
		own.SetPoolMonitor(&event.PoolMonitor{Event: func(e *event.PoolEvent) {
			if e.Type == event.ConnectionReady {
				o.Connected()
			}
		}})
	}
	if o.Reconnect {
		own.SetMaxConnIdleTime(time.Nanosecond)
	}
	client, err := mongo.Connect(h.Options, own)
	if err != nil {
		return nil, err
	}
	return &lists{name: o.Name, db: client.Database(h.Database, options.Database().SetWriteConcern(writeconcern.Majority()))}, nil
}

type lists struct {
	db   *mongo.Database
	name string
}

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

func byKey(key int64) bson.D { return bson.D{{Key: "_id", Value: key}} }

func (l *lists) Append(ctx context.Context, key, value int64, ack engine.Ack) (string, check.Outcome, error) {
	return outcomeOf(ctx, func(ctx context.Context) error {
		push := bson.D{{Key: "$push", Value: bson.D{{Key: "values", Value: value}}}}
		if ack == (engine.Ack{}) {
			_, err := l.db.Collection(l.name).UpdateOne(ctx, byKey(key), push, options.UpdateOne().SetUpsert(true))
			return err
		}
		// The command is spelt out, because the driver's own write concern has no wtimeout.
		concern := bson.D{{Key: "w", Value: "majority"}, {Key: "wtimeout", Value: ack.Within.Milliseconds()}}
		if ack.Alone {
			concern = bson.D{{Key: "w", Value: 1}}
		}
		update := bson.D{{Key: "q", Value: byKey(key)}, {Key: "u", Value: push}, {Key: "upsert", Value: true}}
		return l.db.RunCommand(ctx, bson.D{{Key: "update", Value: l.name}, {Key: "updates", Value: bson.A{update}}, {Key: "writeConcern", Value: concern}}).Err()
	})
}

// outcomeOf counts as failed only a write that never left the client: no error of a server proves that
// it was not applied first.
func outcomeOf(ctx context.Context, write func(context.Context) error) (member string, _ check.Outcome, _ error) {
	switch err := brief(write(context.WithValue(ctx, sentTo{}, &member))); {
	case err == nil:
		return member, check.Confirmed, nil
	case member == "":
		return member, check.Failed, err
	default:
		return member, check.Ambiguous, Sorted(err)
	}
}

func (l *lists) Read(ctx context.Context, key int64) (member string, _ []int64, _ error) {
	var found list
	err := l.db.Collection(l.name, options.Collection().SetReadConcern(readconcern.Linearizable()).SetReadPreference(readpref.Primary())).
		FindOne(context.WithValue(ctx, sentTo{}, &member), byKey(key)).Decode(&found)
	if errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	return member, found.Values, brief(err)
}

func (l *lists) markers() string { return l.name + "_markers" }

func (l *lists) Mark(ctx context.Context, marker string) error {
	_, err := l.db.Collection(l.markers()).InsertOne(ctx, bson.D{{Key: "_id", Value: marker}})
	return brief(err)
}

func (l *lists) ReadAll(ctx context.Context, marker string) (check.MemberState, error) {
	local := options.Collection().SetReadConcern(readconcern.Local()).SetReadPreference(readpref.Nearest())
	if err := l.db.Collection(l.markers(), local).FindOne(ctx, bson.D{{Key: "_id", Value: marker}}).Err(); err != nil {
		return check.MemberState{}, fmt.Errorf("look for the latest write: %w", brief(err))
	}
	var documents []bson.Raw
	cursor, err := l.db.Collection(l.name, local).Find(ctx, bson.D{})
	if err == nil {
		err = cursor.All(ctx, &documents)
	}
	return stateOf(documents), brief(err)
}

func stateOf(documents []bson.Raw) check.MemberState {
	state := check.MemberState{Lists: map[int64][]int64{}}
	for _, document := range documents {
		var found list
		fields, err := document.Elements()
		if err != nil || len(fields) != 2 || bson.Unmarshal(document, &found) != nil || len(found.Values) == 0 {
			state.Foreign = append(state.Foreign, document.Lookup("_id").String())
			continue
		}
		state.Lists[found.Key] = found.Values
	}
	return state
}

func (l *lists) Ping(ctx context.Context) error { return l.db.Client().Ping(ctx, readpref.Nearest()) }

func (l *lists) Close() { disconnect(l.db.Client()) }

// disconnect does not wait long for a member that may be paused.
func disconnect(client *mongo.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = client.Disconnect(ctx)
}

// brief drops the description of the whole topology that the driver adds when it finds no server.
func brief(err error) error {
	if err != nil {
		if text, _, long := strings.Cut(err.Error(), ", current topology:"); long {
			return errors.New(text)
		}
	}
	return err
}
