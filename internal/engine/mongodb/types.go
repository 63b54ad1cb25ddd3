package mongodb

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// EveryType returns a document with each BSON type that MongoDB stores, and the values of each that
// a careless copy would change.
func EveryType(id string) (bson.Raw, error) {
	oid := bson.ObjectID{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	doc := bson.D{
		{Key: "_id", Value: id},
		{Key: "double", Value: bson.A{1.0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.SmallestNonzeroFloat64}},
		{Key: "string", Value: bson.A{"", "nul\x00inside", "e\u0301 \u00e9 \U0001F9EA"}},
		{Key: "document", Value: bson.D{{Key: "z", Value: bson.D{}}, {Key: "a", Value: bson.A{}}}},
		{Key: "undefined", Value: bson.Undefined{}},
		{Key: "objectId", Value: oid},
		{Key: "bool", Value: bson.A{true, false}},
		{Key: "date", Value: bson.A{bson.DateTime(-1), bson.DateTime(math.MaxInt64)}},
		{Key: "null", Value: nil},
		{Key: "regex", Value: bson.Regex{Pattern: "^a.*z$", Options: "im"}},
		{Key: "dbPointer", Value: bson.DBPointer{DB: "app.other", Pointer: oid}},
		{Key: "javascript", Value: bson.JavaScript("x + 1")},
		{Key: "symbol", Value: bson.Symbol("symbol")},
		{Key: "javascriptWithScope", Value: bson.CodeWithScope{Code: "x + 1", Scope: bson.D{{Key: "x", Value: int32(1)}}}},
		{Key: "int32", Value: bson.A{int32(1), int32(math.MinInt32)}},
		{Key: "timestamp", Value: bson.Timestamp{T: math.MaxUint32, I: 7}},
		{Key: "int64", Value: bson.A{int64(1), int64(math.MaxInt64)}},
		{Key: "decimal128", Value: bson.NewDecimal128(0x303c000000000000, 110)}, // 1.10, with its trailing zero
		{Key: "minKey", Value: bson.MinKey{}},
		{Key: "maxKey", Value: bson.MaxKey{}},
	}
	// These 16 bytes suit UUID and MD5, and start like a packed vector. The server parses a column,
	// so that is the empty one.
	payload := []byte{0x03, 0, 0xff, 0x80, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	for _, subtype := range []byte{0, 1, 2, 3, 4, 5, 6, 8, 9, 0x80, 0xa5, 0xff} {
		doc = append(doc, bson.E{Key: fmt.Sprintf("binary%02x", subtype), Value: bson.Binary{Subtype: subtype, Data: payload}})
	}
	doc = append(doc, bson.E{Key: "binary07", Value: bson.Binary{Subtype: 7, Data: []byte{0}}})
	return bson.Marshal(doc)
}

// RoundTripID is the _id of the document that WriteEveryType writes.
const RoundTripID = "every-type"

// WriteEveryType makes a majority write of the document from EveryType.
func (e Engine) WriteEveryType(ctx context.Context) error {
	db := e.db
	doc, err := EveryType(RoundTripID)
	if err != nil {
		return err
	}
	return mongoclient.WithClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
		_, err := c.Database(db.Name).Collection("types").InsertOne(ctx, doc)
		if mongo.IsDuplicateKeyError(err) {
			return nil
		}
		return err
	})
}

// EveryTypeIntact compares each member's copy of the document with what was written.
func (e Engine) EveryTypeIntact(ctx context.Context) error {
	db := e.db
	want, err := EveryType(RoundTripID)
	if err != nil {
		return err
	}
	return db.OnEachMember(ctx, db.Application, func(_ int, c *mongo.Client) error {
		// A majority write need not have reached this member yet.
		return sdk.Await(ctx, "the document", sdk.Patience, func(ctx context.Context) error {
			got, err := c.Database(db.Name).Collection("types").FindOne(ctx, bson.D{{Key: "_id", Value: RoundTripID}}).Raw()
			if err != nil {
				return err
			}
			return SameBytes(want, got)
		})
	})
}

// SameBytes names the first field in which two documents differ.
func SameBytes(want, got bson.Raw) error {
	if bytes.Equal(want, got) {
		return nil
	}
	fields, err := want.Elements()
	if err != nil {
		return err
	}
	for _, field := range fields {
		if value := got.Lookup(field.Key()); !value.Equal(field.Value()) {
			return sdk.Violation("the field %q came back as %s, not %s", field.Key(), value.DebugString(), field.Value().DebugString())
		}
	}
	return sdk.Violation("the document came back with its fields in another order, or with more of them: %s", got)
}
