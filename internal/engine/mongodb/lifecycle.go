package mongodb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// startLog has an entry for each start of a mongod on these files. It is not replicated, so a member that
// lost its files and copied another's data lacks the earlier entries.
func startLog(c *mongo.Client) *mongo.Collection {
	return c.Database("local").Collection("startup_log")
}

// FileMarks returns the id of each member's latest start.
func (e Engine) FileMarks(ctx context.Context) (map[string]string, error) {
	entries := make([]struct {
		ID string `bson:"_id"`
	}, len(e.db.Members))
	if err := e.db.OnEachMember(ctx, e.db.Admin, func(i int, c *mongo.Client) error {
		return startLog(c).FindOne(ctx, bson.D{}, options.FindOne().SetSort(bson.D{{Key: "$natural", Value: -1}})).Decode(&entries[i])
	}); err != nil {
		return nil, fmt.Errorf("reading local.startup_log: %w", err)
	}
	starts := map[string]string{}
	for i, m := range e.db.Members {
		starts[m.Host] = entries[i].ID
	}
	return starts, nil
}

// KeptFiles excuses nobody, since a member rolls back by itself what the new primary lacks.
func (e Engine) KeptFiles(ctx context.Context, starts map[string]string) ([]string, error) {
	return nil, e.db.OnEachMember(ctx, e.db.Admin, func(i int, c *mongo.Client) error {
		id, known := starts[e.db.Members[i].Host]
		if !known {
			return errors.New("its host has changed, so it is not known which member it was")
		}
		return judgeEarlierStart(startLog(c).FindOne(ctx, bson.D{{Key: "_id", Value: id}}).Err())
	})
}

func judgeEarlierStart(found error) error {
	if errors.Is(found, mongo.ErrNoDocuments) {
		return sdk.Violation("it lost its data, and has only a copy of another member's: its earlier start is gone from local.startup_log")
	}
	return found
}

// Initialized asks for the replica set. A member that has its data but cannot yet resolve its own name
// denies having a configuration too, but still knows the accounts.
func (e Engine) Initialized(ctx context.Context, m sdk.Member) error {
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience/3)
	defer cancel()
	var hello struct {
		SetName string `bson:"setName"`
	}
	anonymous := e.db.Direct(m, e.db.Admin)
	anonymous.Auth = nil
	if err := mongoclient.Attempt(ctx, anonymous, "admin", func(ctx context.Context, admin *mongo.Database) error {
		return admin.RunCommand(ctx, mongoclient.Command("hello")).Decode(&hello)
	}); err != nil || hello.SetName != "" {
		return err
	}
	if mongoclient.LoginRefused(mongoclient.Attempt(ctx, e.db.Direct(m, e.db.Admin), "admin", mongoclient.Ping)) {
		return fmt.Errorf("%w: it has neither the replica set's configuration nor the accounts", engine.ErrBlank)
	}
	return errors.New("it is in no replica set")
}

// Started takes mongod for its container's main process.
func (Engine) Started(context.Context, sdk.Member) (time.Time, error) { return time.Time{}, nil }

// Term is that of the latest election.
func (e Engine) Term(ctx context.Context, primary sdk.Member) (int64, error) {
	var status struct {
		Term int64 `bson:"term"`
	}
	err := mongoclient.WithClient(ctx, e.db.Direct(primary, e.db.Admin), func(c *mongo.Client) error {
		return c.Database("admin").RunCommand(ctx, mongoclient.Command("replSetGetStatus")).Decode(&status)
	})
	return status.Term, err
}

// Version includes the feature compatibility version.
func (e Engine) Version(ctx context.Context, m sdk.Member) (engine.Version, error) {
	var build struct {
		Version [4]int `bson:"versionArray"`
	}
	var parameters struct {
		Setting struct {
			Version string `bson:"version"`
			Target  string `bson:"targetVersion"`
		} `bson:"featureCompatibilityVersion"`
	}
	err := mongoclient.WithClient(ctx, e.db.Direct(m, e.db.Admin), func(c *mongo.Client) error {
		admin := c.Database("admin")
		return errors.Join(
			admin.RunCommand(ctx, mongoclient.Command("buildInfo")).Decode(&build),
			admin.RunCommand(ctx, append(mongoclient.Command("getParameter"), bson.E{Key: "featureCompatibilityVersion", Value: 1})).Decode(&parameters),
		)
	})
	return engine.Version{Major: build.Version[0], Minor: build.Version[1], Compatibility: parameters.Setting.Version, Target: parameters.Setting.Target}, err
}

// MixesMajors is true.
func (Engine) MixesMajors() bool { return true }
