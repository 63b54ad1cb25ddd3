package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/wait"
)

// ReadMembers returns what each member holds once it has caught up with all that was confirmed before
// the call. A member that cannot be read before ctx ends has the reason in its Error.
//
// Members apply writes in order, so one that shows a marker written now has caught up. Waiting for
// the marker, and not for the data, is what tells a lost write from a late one.
func (w *Workload) ReadMembers(ctx context.Context, members []string) []check.MemberState {
	marker, markErr := w.mark(ctx)
	states := make([]check.MemberState, len(members))
	var readers sync.WaitGroup
	for i, member := range members {
		readers.Go(func() {
			err := markErr
			if err == nil {
				states[i], err = w.readMember(ctx, member, marker)
			}
			if err != nil {
				states[i] = check.MemberState{Error: err.Error()}
			}
			states[i].Member = member
		})
	}
	readers.Wait()
	return states
}

func (w *Workload) markers() string { return w.collection + "_markers" }

func (w *Workload) mark(ctx context.Context) (marker bson.D, err error) {
	markers := w.client.Database(w.config.Database).Collection(w.markers(), options.Collection().SetWriteConcern(writeconcern.Majority()))
	err = retry(ctx, "a majority write to catch up with", func(ctx context.Context) error {
		marker = bson.D{{Key: "_id", Value: bson.NewObjectID()}}
		_, err := markers.InsertOne(ctx, marker)
		return err
	})
	return marker, err
}

func (w *Workload) readMember(ctx context.Context, member string, marker bson.D) (state check.MemberState, err error) {
	client, err := w.connectTo(member)
	if err != nil {
		return state, err
	}
	defer disconnect(client)
	db := client.Database(w.config.Database, options.Database().SetReadConcern(readconcern.Local()).SetReadPreference(readpref.Nearest()))
	err = retry(ctx, "it to catch up", func(ctx context.Context) error {
		if err := db.Collection(w.markers()).FindOne(ctx, marker).Err(); err != nil {
			return fmt.Errorf("look for the latest write: %w", err)
		}
		var err error
		state, err = readLists(ctx, db.Collection(w.collection))
		return err
	})
	return state, err
}

func readLists(ctx context.Context, lists *mongo.Collection) (check.MemberState, error) {
	cursor, err := lists.Find(ctx, bson.D{})
	if err != nil {
		return check.MemberState{}, err
	}
	var documents []bson.Raw
	if err := cursor.All(ctx, &documents); err != nil {
		return check.MemberState{}, err
	}
	return stateOf(documents), nil
}

func stateOf(documents []bson.Raw) check.MemberState {
	state := check.MemberState{Lists: map[int64][]int64{}}
	for _, document := range documents {
		var found list
		fields, err := document.Elements()
		if err != nil || len(fields) != 2 || bson.Unmarshal(document, &found) != nil || len(found.Values) == 0 {
			state.Foreign = append(state.Foreign, document.Lookup("_id").String())
			continue
		}
		state.Lists[found.Key] = found.Values
	}
	return state
}

// retry repeats an attempt until it succeeds or ctx ends. Each attempt has a limit of its own, so
// that one sent to a member that has stopped answering does not use up all the time.
func retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	return wait.Poll(ctx, what, 100*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if err := attempt(ctx); err != nil {
			return errors.New(brief(err))
		}
		return nil
	})
}
