package recovery

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// furtherDatabases have names that a careless filter takes for the application's database, or for MongoDB's own.
func (r *recoveryRun) furtherDatabases() []string {
	if !r.Makes(checkAllDatabases) || r.Declares(declaration.BackupOneDatabase) {
		return nil
	}
	return []string{r.source.Name + "2", "administration", "local-news"}
}

func writeEveryType(ctx context.Context, db *mongo.Database) error {
	doc, err := mongodb.EveryType(mongodb.RoundTripID)
	if err == nil {
		_, err = db.Collection(typesCollection).InsertOne(ctx, doc)
	}
	return err
}

func (r *recoveryRun) fillFurtherDatabases(ctx context.Context) (err error) {
	for _, name := range r.furtherDatabases() {
		err = errors.Join(err, writeEveryType(ctx, r.source.data.Client().Database(name)))
	}
	return err
}

func (r *recoveryRun) compareDatabases(ctx context.Context) (string, error) {
	names := append([]string{r.source.Name}, r.furtherDatabases()...)
	// The primary has all that the restore loaded, so what it lacks is lost.
	if err := holdsDatabases(ctx, r.target.data.Client(), names); err != nil {
		return "", err
	}
	return fmt.Sprintf("each of the %d members holds the data of %v", len(r.target.Members), names),
		r.target.OnEachMember(ctx, r.target.Admin, func(_ int, c *mongo.Client) error {
			return steps.Settle(ctx, "the restored data to reach the member", sdk.Patience, func(ctx context.Context) error { return holdsDatabases(ctx, c, names) })
		})
}

func holdsDatabases(ctx context.Context, c *mongo.Client, names []string) error {
	var errs []error
	for _, name := range names {
		got, err := c.Database(name).Collection(typesCollection).FindOne(ctx, bson.D{{Key: "_id", Value: mongodb.RoundTripID}}).Raw()
		errs = append(errs, judgeDatabase(name, name != names[0], got, err))
	}
	return errors.Join(errs...)
}

func judgeDatabase(name string, further bool, got bson.Raw, unread error) error {
	want, err := mongodb.EveryType(mongodb.RoundTripID)
	switch {
	case errors.Is(unread, mongo.ErrNoDocuments) && further:
		return sdk.Violation("the database %s was not restored%s", name, steps.UnlessDeclared(declaration.BackupOneDatabase))
	case errors.Is(unread, mongo.ErrNoDocuments):
		return sdk.Violation("the database %s was not restored", name)
	case unread != nil || err != nil:
		return errors.Join(unread, err)
	}
	return mongodb.SameBytes(want, got)
}
