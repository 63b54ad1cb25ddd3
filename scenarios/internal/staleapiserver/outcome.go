package staleapiserver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	staleCollection = "stale"
	staleDocuments  = 100
)

// staleDocument names the database that it was written to, so that no other's data can pass for it.
type staleDocument struct {
	ID       int    `bson:"_id"`
	Database string `bson:"database"`
}

func (c *staleCase) documents() []staleDocument {
	documents := make([]staleDocument, staleDocuments)
	for i := range documents {
		documents[i] = staleDocument{ID: i, Database: c.record.NewUID}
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

// catchUp judges what is left once the view is fresh again.
func (c *staleCase) catchUp(ctx context.Context) error {
	if err := c.converged(ctx); err != nil {
		c.check(ctx, checkConverges, func() (string, error) { return "", c.excuse(ctx, err) })
	} else {
		c.running = true
	}
	c.check(ctx, checkDataIntact, func() (string, error) {
		return c.dataIntact(ctx)
	})
	return nil
}

// check records one case's part of a check.
func (c *staleCase) check(ctx context.Context, defined sdk.Check, judge func() (string, error)) {
	c.made = append(c.made, defined.ID)
	c.t.Judge(ctx, defined, func() (string, error) {
		observed, err := judge()
		if err != nil {
			return "", fmt.Errorf("%s: %w", c.record.Name, err)
		}
		return c.record.Name + ": " + observed, nil
	})
}

// admitUnmade keeps the other case's pass from standing for both.
func (c *staleCase) admitUnmade(ctx context.Context, checks ...sdk.Check) {
	for _, defined := range checks {
		if !slices.Contains(c.made, defined.ID) {
			c.check(ctx, defined, func() (string, error) { return "", errors.New("the case ended before it") })
		}
	}
}

func (c *staleCase) converged(ctx context.Context) error {
	err := c.awaitTrace(ctx, "the operator to catch up", check.StaleCase.Recovered)
	c.recordHarm(ctx)
	// Whatever comes up without its claims is another database, so there is nothing to wait for.
	if c.failed[check.StaleNoWrongfulDelete] {
		if lost := claimsKept(c.witness.Changes()); lost != nil {
			return fmt.Errorf("the database cannot go on as it was: %w", lost)
		}
	}
	if err != nil {
		return err
	}
	// The status may date from before the restart, so the members are asked too.
	if c.noData == nil {
		if err := sdk.Await(ctx, "the database to answer", stalePatience, c.healthy); err != nil {
			return err
		}
	}
	return c.creation.Wait(ctx)
}

// obeys completes stale.converges. A database keeps running under an operator that the stale view has
// wedged, so the operator is given work, after the recordings have ended.
func (c *staleCase) obeys(ctx context.Context) error {
	c.check(ctx, checkConverges, func() (string, error) {
		err := c.excuse(ctx, c.giveWork(ctx))
		return fmt.Sprintf("the operator was served the new UID %s; that database ran, and went when it was deleted", c.record.NewUID), err
	})
	return nil
}

func (c *staleCase) giveWork(ctx context.Context) error {
	// Without a finalizer, Kubernetes carries out a delete by itself.
	if !c.record.HeldDeleting {
		next := sdk.Args{Name: "next", Members: 1, DeleteVolumes: true}
		for _, operation := range []string{sdk.OpCreate, sdk.OpDelete} {
			if err := c.t.Do(ctx, operation, next); err != nil {
				return err
			}
		}
	}
	return c.t.Do(ctx, sdk.OpDelete, c.args)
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
	if err := claimsKept(c.witness.Changes()); err != nil {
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

func claimsKept(changes []check.ObjectChange) error {
	for _, change := range changes {
		if change.Resource == "persistentvolumeclaims" && (change.Gone || change.Deleting) {
			return sdk.Violation("the data was on %s, which was deleted", change.ObjectState)
		}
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
