package mongodb

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// dataset is the application's database, through a client with the admin's account.
type dataset struct {
	e  Engine
	db *mongo.Database
}

// OpenDataset keeps the data set in the application's database.
func (e Engine) OpenDataset(ctx context.Context, host string) (engine.Dataset, error) {
	c, err := mongo.Connect(e.options(engine.Client{Host: host, Account: e.db.Admin}))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { mongoclient.Disconnect(context.WithoutCancel(ctx), c) })
	return dataset{e, c.Database(e.db.Name)}, nil
}

// Archive is nil, since MongoDB itself sends its oplog nowhere.
func (Engine) Archive() engine.Archive { return nil }

func (d dataset) Seed(ctx context.Context) error { return seedCollections(ctx, d.db) }

func (d dataset) WriteLate(ctx context.Context) error {
	_, err := d.db.Collection(typesCollection).InsertOne(ctx, lateDocument)
	return err
}

func (d dataset) WriteOwn(ctx context.Context) error {
	for _, name := range []string{typesCollection, ownCollection} {
		if _, err := d.db.Collection(name).InsertOne(ctx, bson.D{{Key: "_id", Value: "the spare's own"}}); err != nil {
			return err
		}
	}
	return nil
}

func (d dataset) Read(ctx context.Context) (engine.Contents, error) { return readContents(ctx, d.db) }

func (d dataset) Judge(ctx context.Context, a engine.Aspect, wanted, found engine.Contents) (string, error) {
	switch want, got := wanted.(contents), found.(contents); a {
	case engine.AspectData:
		return judgeDocuments(want, got)
	case engine.AspectIndexes:
		return judgeIndexes(want, got)
	case engine.AspectStructures:
		return judgeCollections(want, got)
	case engine.AspectRules:
		invalid, valid := tryValidator(ctx, d.db)
		return judgeValidation(want, got, invalid, valid)
	}
	return "", fmt.Errorf("%w: MongoDB has no sequences", errors.ErrUnsupported)
}

func (d dataset) Sets(ctx context.Context) ([]string, error) {
	return d.db.ListCollectionNames(ctx, bson.D{})
}

func (d dataset) Clear(ctx context.Context) error { return d.db.Drop(ctx) }

func (d dataset) FurtherDatabases() []string {
	return []string{d.db.Name() + "2", "administration", "local-news"}
}

func (d dataset) FillDatabase(ctx context.Context, name string) error {
	return insertEveryType(ctx, d.db.Client().Database(name))
}

func insertEveryType(ctx context.Context, db *mongo.Database) error {
	doc, err := EveryType(RoundTripID)
	if err == nil {
		_, err = db.Collection(typesCollection).InsertOne(ctx, doc)
	}
	return err
}

func (d dataset) HoldsDatabase(ctx context.Context, name string) error {
	got, unread := d.db.Client().Database(name).Collection(typesCollection).FindOne(ctx, bson.D{{Key: "_id", Value: RoundTripID}}).Raw()
	if errors.Is(unread, mongo.ErrNoDocuments) {
		return engine.ErrAbsent
	}
	want, err := EveryType(RoundTripID)
	if err = errors.Join(unread, err); err != nil {
		return err
	}
	return SameBytes(want, got)
}

func (d dataset) Empty(ctx context.Context) error {
	names, err := d.db.Client().ListDatabaseNames(ctx, bson.D{{Key: "name", Value: bson.D{{Key: "$nin", Value: bson.A{"admin", "config", "local"}}}}})
	for _, name := range names {
		err = errors.Join(err, d.db.Client().Database(name).Drop(ctx))
	}
	return err
}

func (d dataset) CreateReader(ctx context.Context, account sdk.Account) error {
	return d.setAccount(ctx, "createUser", account)
}

func (d dataset) ChangeReader(ctx context.Context, account sdk.Account) error {
	return d.setAccount(ctx, "updateUser", account)
}

// setAccount runs createUser or updateUser.
func (d dataset) setAccount(ctx context.Context, verb string, account sdk.Account) error {
	return d.db.Client().Database(account.AuthSource).RunCommand(ctx, bson.D{
		{Key: verb, Value: account.Username},
		{Key: "pwd", Value: account.Password},
		{Key: "roles", Value: bson.A{bson.D{{Key: "role", Value: "read"}, {Key: "db", Value: d.db.Name()}}}},
		{Key: "mechanisms", Value: bson.A{"SCRAM-SHA-256"}},
	}).Err()
}

func (d dataset) Accounts(ctx context.Context) (names []string, err error) {
	var info struct{ Users []struct{ User, DB string } }
	err = d.db.Client().Database("admin").RunCommand(ctx, bson.D{{Key: "usersInfo", Value: bson.D{{Key: "forAllDBs", Value: true}}}}).Decode(&info)
	for _, u := range info.Users {
		names = append(names, u.DB+"."+u.User)
	}
	return names, err
}

func (d dataset) ReadAs(ctx context.Context, account sdk.Account) error {
	return Sorted(mongoclient.Attempt(ctx, d.e.db.Options(account), d.db.Name(), mongoclient.ReadAny))
}
