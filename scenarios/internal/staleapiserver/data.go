package staleapiserver

import (
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	staleCollection = "stale"
	staleDocuments  = 100
)

type staleDocument struct {
	ID       int    `bson:"_id"`
	Database string `bson:"database"`
}

func (c *staleCase) documents() []staleDocument {
	documents := make([]staleDocument, staleDocuments)
	for i := range documents {
		documents[i] = staleDocument{ID: i, Database: c.token}
	}
	return documents
}

func (c *staleCase) withData(ctx context.Context, use func(*mongo.Collection) error) error {
	db, err := c.t.Database(ctx, c.args)
	if err != nil {
		return err
	}
	return mongodb.WithClient(ctx, db.Options(db.Application), func(client *mongo.Client) error {
		return use(client.Database(db.Name).Collection(staleCollection))
	})
}

func (c *staleCase) writeData(ctx context.Context) error {
	if _, err := sdk.AwaitDatabase(ctx, c.t, c.args); err != nil {
		return err
	}
	return c.withData(ctx, func(collection *mongo.Collection) error {
		_, err := collection.InsertMany(ctx, c.documents())
		return err
	})
}

func (c *staleCase) healthy(ctx context.Context) error {
	db, err := c.t.Database(ctx, c.args)
	if err == nil {
		_, err = db.AwaitHealthy(ctx)
	}
	return err
}

func (c *staleCase) dataIntact(ctx context.Context) (string, error) {
	if c.noData != nil {
		return "", c.noData
	}
	// A member can still read a claim that is being deleted, but only until its pod ends.
	if err := claimsKept(c.view.Observed()); err != nil {
		return "", err
	}
	return fmt.Sprintf("all %d documents were read back", staleDocuments), sdk.Await(ctx, "the data to be readable", sdk.Patience, func(ctx context.Context) error {
		return c.withData(ctx, func(collection *mongo.Collection) error {
			cursor, err := collection.Find(ctx, struct{}{})
			if err != nil {
				return err
			}
			var found []staleDocument
			if err := cursor.All(ctx, &found); err != nil {
				return err
			}
			return allDocuments(c.documents(), found)
		})
	})
}

func claimsKept(seen sdk.StaleObservations) error {
	if len(seen.DeletedClaims) > 0 {
		return sdk.Violation("the data was on %s, which was deleted", seen.DeletedClaims[0])
	}
	return nil
}

func allDocuments(written, found []staleDocument) error {
	lost := slices.DeleteFunc(slices.Clone(written), func(d staleDocument) bool { return slices.Contains(found, d) })
	if len(lost) > 0 {
		return sdk.Violation("%d of the %d documents are lost or changed", len(lost), len(written))
	}
	return nil
}
