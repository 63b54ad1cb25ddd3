package mongodb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/assay/assay/internal/engine"
)

const (
	// sequencePrefix begins the names of the collections that change, and keeps them out of the contents.
	sequencePrefix = "sequence"
	markCollection = sequencePrefix + "-mark"
	// stampID is the first document of the slow collection, which a copy reads long before the last.
	stampID = -1
)

func sequenceCollection(db *mongo.Database, number int) *mongo.Collection {
	return db.Collection(fmt.Sprint(sequencePrefix, number&1))
}

func (d dataset) StartNumbers(ctx context.Context, count int) error {
	db := d.db
	ballast := make([]bson.D, engine.BallastRecords)
	for i := range ballast {
		filler := make([]byte, engine.BallastBytes)
		_, _ = rand.Read(filler) // documented never to fail
		ballast[i] = bson.D{{Key: "_id", Value: -1 - i}, {Key: "filler", Value: filler}}
	}
	ballast[0] = bson.D{{Key: "_id", Value: stampID}, {Key: "count", Value: count}}
	if _, err := sequenceCollection(db, 1).InsertMany(ctx, ballast); err != nil {
		return err
	}
	for number := range count {
		if err := enter(ctx, db, number); err != nil {
			return err
		}
	}
	return nil
}

func enter(ctx context.Context, db *mongo.Database, number int) error {
	_, err := sequenceCollection(db, number).InsertOne(ctx, bson.D{{Key: "_id", Value: number}})
	return err
}

func (d dataset) WithPairs(ctx context.Context, use func(func(first int, transaction bool) error) error) error {
	// The more writes there are, the less room a backup has to look consistent by luck.
	db := d.db.Client().Database(d.db.Name(), options.Database().SetWriteConcern(writeconcern.W1()))
	session, err := db.Client().StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	return use(func(first int, transaction bool) (err error) {
		pair := func(ctx context.Context) (any, error) {
			if err := enter(ctx, db, first); err != nil {
				return nil, err
			}
			if err := enter(ctx, db, first+1); err != nil {
				return nil, err
			}
			return sequenceCollection(db, 1).UpdateByID(ctx, stampID, bson.D{{Key: "$set", Value: bson.D{{Key: "count", Value: first + 2}}}})
		}
		if transaction {
			_, err = session.WithTransaction(ctx, pair, options.Transaction().SetWriteConcern(writeconcern.W1()))
		} else {
			_, err = pair(ctx)
		}
		return err
	})
}

func (d dataset) Numbers(ctx context.Context) ([]int, error) {
	var numbers []int
	for side := range 2 {
		var held []int
		if err := sequenceCollection(d.db, side).Distinct(ctx, "_id", bson.D{}).Decode(&held); err != nil {
			return nil, fmt.Errorf("reading the numbered writes: %w", err)
		}
		numbers = append(numbers, held...)
	}
	slices.Sort(numbers)
	return numbers, nil
}

func (d dataset) Stamp(ctx context.Context) (int, error) {
	var stamp struct{ Count int }
	err := sequenceCollection(d.db, 1).FindOne(ctx, bson.D{{Key: "_id", Value: stampID}}).Decode(&stamp)
	return stamp.Count, err
}

func (d dataset) WriteMark(ctx context.Context, m engine.Mark) error {
	_, err := d.db.Collection(markCollection).ReplaceOne(ctx, bson.D{{Key: "_id", Value: 0}}, m, options.Replace().SetUpsert(true))
	return err
}

func (d dataset) ReadMark(ctx context.Context) (m engine.Mark, _ error) {
	if err := d.db.Collection(markCollection).FindOne(ctx, bson.D{}).Decode(&m); !errors.Is(err, mongo.ErrNoDocuments) {
		return m, err
	}
	return m, nil
}
