package upgrade

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	seedCollection, seedIndex = "before-upgrade", "by-number"
	seedDocuments             = 200
	seeded                    = "the documents and the index from before the upgrade"
)

// seedData starts with a document of every type.
func seedData() ([]bson.Raw, error) {
	first, err := mongodb.EveryType("000")
	documents := []bson.Raw{first}
	for n := 1; n < seedDocuments && err == nil; n++ {
		var doc bson.Raw
		doc, err = bson.Marshal(bson.D{{Key: "_id", Value: fmt.Sprintf("%03d", n)}, {Key: "number", Value: n}})
		documents = append(documents, doc)
	}
	return documents, err
}

func seed(ctx context.Context, db *sdk.Database) error {
	documents, err := seedData()
	if err != nil {
		return err
	}
	return mongoclient.WithClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
		collection := c.Database(db.Name).Collection(seedCollection)
		index := mongo.IndexModel{Keys: bson.D{{Key: "number", Value: 1}}, Options: options.Index().SetName(seedIndex)}
		if _, err := collection.Indexes().CreateOne(ctx, index); err != nil {
			return err
		}
		_, err := collection.InsertMany(ctx, documents)
		return err
	})
}

// holdsSeed gives a member time to answer, but not to find data that was there long before.
func holdsSeed(ctx context.Context, db *sdk.Database, accounts ...options.Credential) error {
	return db.EachMember(func(_ int, m sdk.Member) error {
		return sdk.Await(ctx, "the data to be read", sdk.Patience, func(ctx context.Context) (err error) {
			for _, account := range accounts {
				if err = mongoclient.Attempt(ctx, db.Direct(m, account), db.Name, compareSeed); !mongoclient.LoginRefused(err) {
					break
				}
			}
			return err
		})
	})
}

func compareSeed(ctx context.Context, db *mongo.Database) error {
	collection := db.Collection(seedCollection)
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
	return judgeSeed(documents, indexes)
}

func judgeSeed(got []bson.Raw, indexes []mongo.IndexSpecification) error {
	want, err := seedData()
	if err != nil {
		return err
	}
	if len(got) != len(want) {
		return sdk.Violation("it holds %d documents, and %d were written before the upgrade", len(got), len(want))
	}
	for i := range want {
		if err := mongodb.SameBytes(want[i], got[i]); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(indexes, func(index mongo.IndexSpecification) bool { return index.Name == seedIndex }) {
		return sdk.Violation("it lacks the index %s", seedIndex)
	}
	return nil
}

func (u *upgradeRun) tryOldAccount(ctx context.Context) (string, error) {
	return fmt.Sprintf("%d members served %s", len(u.DB.Members), u.old.Application.Username), u.DB.EachMember(func(_ int, m sdk.Member) error {
		return sdk.Await(ctx, "a client from before the upgrade to be served", sdk.Patience, func(ctx context.Context) error {
			return judgeOldClient(mongoclient.Attempt(ctx, u.old.Direct(m, u.old.Application), u.old.Name, mongoclient.ReadAny))
		})
	})
}

// judgeOldClient fails the answers that waiting cannot mend.
func judgeOldClient(answer error) error {
	switch {
	case mongoclient.LoginRefused(answer):
		return sdk.Violation("the account from before the upgrade no longer logs in: %w", answer)
	case mongoclient.HasCode(mongoclient.CodeUnauthorized)(answer):
		return sdk.Violation("the account from before the upgrade has lost its rights: %w", answer)
	case errors.As(answer, new(*tls.CertificateVerificationError)):
		return sdk.Violation("the CA from before the upgrade no longer vouches for it: %w", answer)
	}
	return answer
}
