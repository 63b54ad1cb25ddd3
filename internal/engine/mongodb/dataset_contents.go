package mongodb

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// The collections that the source is filled with.
const (
	typesCollection     = "types"
	validatedCollection = "validated"
	indexedCollection   = "indexed"
	cappedCollection    = "capped"
	seriesCollection    = "series"
	viewCollection      = "view"
	ownCollection       = "own"

	codeValidationFailed = 121
)

// lateDocument is written to the source after the backup. Its id sorts last.
var lateDocument = bson.D{{Key: "_id", Value: "written after the backup"}}

// seedCommands are in extended JSON. The capped collection overflows, and its ids are out of
// order, so that only a copy that keeps the order of insertion looks the same.
var seedCommands = []string{
	`{"insert": "validated", "documents": [{"_id": "old", "total": "not a number"}, {"_id": "valid", "total": 1}]}`,
	`{"collMod": "validated", "validator": {"$jsonSchema": {"required": ["total"], "properties": {"total": {"bsonType": "int"}}}}}`,
	`{"createIndexes": "indexed", "indexes": [
		{"name": "unique", "key": {"email": 1, "area": -1}, "unique": true, "collation": {"locale": "fr", "strength": 2}},
		{"name": "ttl", "key": {"seen": 1}, "expireAfterSeconds": 86400},
		{"name": "partial", "key": {"total": 1}, "partialFilterExpression": {"total": {"$gt": 5}}},
		{"name": "hidden", "key": {"area": 1}, "hidden": true}]}`,
	`{"insert": "indexed", "documents": [
		{"_id": 1, "email": "a", "area": 1, "total": 3, "seen": {"$date": "2200-01-01T00:00:00Z"}},
		{"_id": 2, "email": "b", "area": 1, "total": 9}]}`,
	`{"create": "view", "viewOn": "indexed", "pipeline": [{"$match": {"total": {"$gt": 5}}}, {"$project": {"email": 1}}]}`,
	`{"create": "capped", "capped": true, "size": 65536, "max": 3}`,
	`{"insert": "capped", "documents": [{"_id": 2}, {"_id": 4}, {"_id": 1}, {"_id": 3}]}`,
	`{"create": "series", "timeseries": {"timeField": "at", "metaField": "sensor", "granularity": "minutes"}}`,
}

func seedCollections(ctx context.Context, db *mongo.Database) error {
	for _, text := range seedCommands {
		var command bson.D
		err := bson.UnmarshalExtJSON([]byte(text), false, &command)
		if err == nil {
			err = db.RunCommand(ctx, command).Err()
		}
		if err != nil {
			return fmt.Errorf("filling the source with %.40s: %w", text, err)
		}
	}
	var readings []bson.D
	for i := range 12 {
		at := time.Date(2020, time.January, 1+i/4, 0, i, 0, 0, time.UTC)
		readings = append(readings, bson.D{{Key: "_id", Value: i}, {Key: "at", Value: at}, {Key: "sensor", Value: i % 2}, {Key: "value", Value: float64(i) / 4}})
	}
	if _, err := db.Collection(seriesCollection).InsertMany(ctx, readings); err != nil {
		return err
	}
	return insertEveryType(ctx, db)
}

// contents are a database's collections and views by name, without the sequence, which has a reader of its own.
type contents map[string]collectionState

type collectionState struct {
	// Type is collection, view or timeseries.
	Type    string
	Options bson.Raw
	// Indexes are in no order. Documents are in that of their ids or, if it is capped, of their insertion.
	Indexes, Documents []bson.Raw
}

func (c collectionState) capped() bool {
	capped, _ := c.Options.Lookup("capped").BooleanOK()
	return capped
}

func readContents(ctx context.Context, db *mongo.Database) (contents, error) {
	specs, err := db.ListCollectionSpecifications(ctx, bson.D{})
	if err != nil {
		return nil, fmt.Errorf("listing collections: %w", err)
	}
	all := contents{}
	for _, spec := range specs {
		if strings.HasPrefix(spec.Name, "system.") || strings.HasPrefix(spec.Name, sequencePrefix) {
			continue
		}
		state := collectionState{Type: spec.Type, Options: spec.Options}
		if err := state.read(ctx, db.Collection(spec.Name)); err != nil {
			return nil, fmt.Errorf("reading %s: %w", spec.Name, err)
		}
		all[spec.Name] = state
	}
	return all, nil
}

func (c *collectionState) read(ctx context.Context, from *mongo.Collection) error {
	order := "_id"
	if c.capped() {
		order = "$natural"
	}
	cursor, err := from.Find(ctx, bson.D{}, options.Find().SetSort(bson.D{{Key: order, Value: 1}}))
	if err == nil {
		err = cursor.All(ctx, &c.Documents)
	}
	if err != nil || c.Type == "view" {
		return err
	}
	if cursor, err = from.Indexes().List(ctx); err != nil {
		return err
	}
	return cursor.All(ctx, &c.Indexes)
}

// tryValidator returns the answers to a document that breaks the validator, and to one that does not.
func tryValidator(ctx context.Context, db *mongo.Database) (invalid, valid error) {
	c := db.Collection(validatedCollection)
	_, invalid = c.InsertOne(ctx, bson.D{{Key: "total", Value: "not a number"}})
	_, valid = c.InsertOne(ctx, bson.D{{Key: "total", Value: int32(2)}})
	return invalid, valid
}
