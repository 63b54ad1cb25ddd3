package main

import (
	"context"
	"errors"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/scenarios/sdk"
)

var (
	created  = sdk.Check{ID: "crash.created", Expected: "one healthy member"}
	survives = sdk.Check{ID: "crash.write-survives", Expected: "the document is there after the restart"}
)

var crash = sdk.Scenario{
	Name:      "crash",
	Summary:   "A single member keeps a confirmed write through SIGKILL",
	Needs:     []string{sdk.OpCreate},
	NeedsData: true,
	Timeout:   5 * time.Minute,
	Run:       runCrash,
}.With(created, survives)

var note = bson.M{"_id": "written before the crash"}

func runCrash(ctx context.Context, t *sdk.T) error {
	t.Step("create the database")
	var db *sdk.Database
	if !t.Judge(ctx, created, func() (_ string, err error) {
		if db, err = t.Provide(ctx, sdk.OpCreate, sdk.Args{Name: "db", Members: 1}); err != nil {
			return "", err
		}
		primary, err := db.AwaitHealthy(ctx)
		return primary.Pod + " is primary", err
	}) {
		return nil
	}

	t.Step("write")
	client, err := mongo.Connect(db.Options(db.Application))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }()
	notes := client.Database(db.Name).Collection("notes")
	if _, err := notes.InsertOne(ctx, note); err != nil {
		return err
	}

	t.Step("kill the member, and read")
	faults := t.Faults(ctx)
	t.Judge(ctx, survives, func() (string, error) {
		kill, err := faults.KillContainer(ctx, db, db.Members[0])
		if err != nil {
			return "", err
		}
		// Confirm proves that the container ended, and Heal waits for the next.
		if err := errors.Join(kill.Confirm(ctx), kill.Heal(ctx)); err != nil {
			return "", err
		}
		return "it was read back", sdk.Await(ctx, "an answer", 2*time.Minute, func(ctx context.Context) error {
			err := notes.FindOne(ctx, note).Err()
			if errors.Is(err, mongo.ErrNoDocuments) {
				return sdk.Violation("the confirmed write is gone")
			}
			return err
		})
	})
	return faults.Close()
}
