package replset

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// OldestWrite returns the first entry of the member's oplog, or zero if it has none.
func (m *Member) OldestWrite(ctx context.Context) (bson.Timestamp, error) { return m.oplogEnd(ctx, 1) }

// NewestWrite returns the last entry of the member's oplog, or zero if it has none.
func (m *Member) NewestWrite(ctx context.Context) (bson.Timestamp, error) { return m.oplogEnd(ctx, -1) }

// oplogEnd logs in with the keyfile, since a member that has been away may have old passwords.
func (m *Member) oplogEnd(ctx context.Context, direction int) (bson.Timestamp, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var entry struct {
		Time bson.Timestamp `bson:"ts"`
	}
	err := m.withKeyfile(func(c *mongo.Client) error {
		local := c.Database("local")
		// A mongod that was never a member refuses to read the oplog that it does not have.
		if names, err := local.ListCollectionNames(ctx, bson.D{{Key: "name", Value: "oplog.rs"}}); len(names) == 0 {
			return err
		}
		end := options.FindOne().SetSort(bson.D{{Key: "$natural", Value: direction}}).SetProjection(bson.D{{Key: "ts", Value: 1}})
		return local.Collection("oplog.rs").FindOne(ctx, bson.D{}, end).Decode(&entry)
	})
	if errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	return entry.Time, err
}
