package mongodb

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
)

// Open keeps each set in a collection of the application's database.
func (e Engine) Open(c engine.Client) (engine.Session, error) {
	client, err := mongo.Connect(e.options(c))
	if err != nil {
		return nil, err
	}
	return session{client.Database(e.db.Name)}, nil
}

// Counters are kept by every member, as it goes.
func (Engine) Counters() engine.Counters { return engine.Counters{OnReplicas: true} }

type session struct{ db *mongo.Database }

// Insert leaves _id to the driver, so that a write whose answer was lost can be made again.
func (s session) Insert(ctx context.Context, set string, records ...engine.Record) error {
	_, err := s.db.Collection(set).InsertMany(ctx, records)
	return Sorted(err)
}

func (s session) Records(ctx context.Context, set string) (records []engine.Record, _ error) {
	cursor, err := s.db.Collection(set).Find(ctx, bson.D{})
	if err == nil {
		err = cursor.All(ctx, &records)
	}
	return records, Sorted(err)
}

func (s session) Ping(ctx context.Context) error { return Sorted(mongoclient.Ping(ctx, s.db)) }

func (s session) Close() { disconnect(s.db.Client()) }
