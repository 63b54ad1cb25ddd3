package mongodb

import (
	"context"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	sampleCollection, sampleIndex = "before-upgrade", "by-number"
	sampleDocuments               = 200
)

// sampleData starts with a document of every type.
func sampleData() ([]bson.Raw, error) {
	first, err := EveryType("000")
	documents := []bson.Raw{first}
	for n := 1; n < sampleDocuments && err == nil; n++ {
		var doc bson.Raw
		doc, err = bson.Marshal(bson.D{{Key: "_id", Value: fmt.Sprintf("%03d", n)}, {Key: "number", Value: n}})
		documents = append(documents, doc)
	}
	return documents, err
}

// WriteSample makes a majority write of the documents.
func (e Engine) WriteSample(ctx context.Context) error {
	db := e.db
	documents, err := sampleData()
	if err != nil {
		return err
	}
	return mongoclient.WithClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
		collection := c.Database(db.Name).Collection(sampleCollection)
		index := mongo.IndexModel{Keys: bson.D{{Key: "number", Value: 1}}, Options: options.Index().SetName(sampleIndex)}
		if _, err := collection.Indexes().CreateOne(ctx, index); err != nil {
			return err
		}
		_, err := collection.InsertMany(ctx, documents)
		return err
	})
}

// SampleIntact compares the documents byte for byte.
func (e Engine) SampleIntact(ctx context.Context, c engine.Client) error {
	return Sorted(mongoclient.Attempt(ctx, e.options(c), e.db.Name, compareSample))
}

func compareSample(ctx context.Context, db *mongo.Database) error {
	collection := db.Collection(sampleCollection)
	cursor, err := collection.Find(ctx, bson.D{}, options.Find().SetSort(bson.D{{Key: "_id", Value: 1}}))
	if err != nil {
		return err
	}
	var documents []bson.Raw
	if err := cursor.All(ctx, &documents); err != nil {
		return err
	}
	indexes, err := collection.Indexes().ListSpecifications(ctx)
	if err != nil {
		return err
	}
	return judgeSample(documents, indexes)
}

func judgeSample(got []bson.Raw, indexes []mongo.IndexSpecification) error {
	want, err := sampleData()
	if err != nil {
		return err
	}
	if len(got) != len(want) {
		return sdk.Violation("it holds %d documents, and %d were written before the upgrade", len(got), len(want))
	}
	for i := range want {
		if err := SameBytes(want[i], got[i]); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(indexes, func(index mongo.IndexSpecification) bool { return index.Name == sampleIndex }) {
		return sdk.Violation("it lacks the index %s", sampleIndex)
	}
	return nil
}
