package durability

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// writeInterval puts some writes into the last 100 ms before a kill, which MongoDB loses if it
// acknowledges them before they are in its journal.
const writeInterval = 25 * time.Millisecond

// ledger numbers the writes to a database, and remembers those that a majority confirmed.
type ledger struct {
	last      int64
	confirmed []int64
}

func entries(c *mongo.Client, db *sdk.Database) *mongo.Collection {
	return c.Database(db.Name).Collection("ledger")
}

func (l *ledger) write(ctx context.Context, to *mongo.Collection) error {
	l.last++
	_, err := to.InsertOne(ctx, bson.D{{Key: "_id", Value: l.last}})
	if err == nil {
		l.confirmed = append(l.confirmed, l.last)
	}
	return err
}

// writeOne tries until a write is confirmed.
func (l *ledger) writeOne(ctx context.Context, db *sdk.Database) error {
	return mongoclient.WithClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
		return sdk.Await(ctx, "the application to make a majority write", 2*sdk.Patience, func(ctx context.Context) error {
			return l.write(ctx, entries(c, db))
		})
	})
}

// begin writes the first data, and sees it on every member.
func (l *ledger) begin(ctx context.Context, db *sdk.Database) error {
	if err := engines.Of(db).WriteEveryType(ctx); err != nil {
		return err
	}
	return l.verify(ctx, db)
}

// during keeps writing while act runs.
func (l *ledger) during(ctx context.Context, db *sdk.Database, act func() error) error {
	return mongoclient.WithClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
		if err := l.write(ctx, entries(c, db)); err != nil {
			return fmt.Errorf("the control, a write before the fault, failed: %w", err)
		}
		writing, stop := context.WithCancel(ctx)
		stopped := steps.InBackground(func() (struct{}, error) {
			for tick := time.Tick(writeInterval); ; {
				select {
				case <-writing.Done():
					return struct{}{}, nil
				case <-tick:
					_ = l.write(writing, entries(c, db)) // one that fails may or may not be kept
				}
			}
		})
		defer func() {
			stop()
			_, _ = stopped()
		}()
		return act()
	})
}

// verify makes one more write. A member that has it has caught up, and must have all the others.
func (l *ledger) verify(ctx context.Context, db *sdk.Database) error {
	if err := l.writeOne(ctx, db); err != nil {
		return err
	}
	if err := db.OnEachMember(ctx, db.Application, func(_ int, c *mongo.Client) error {
		return sdk.Await(ctx, "the member to catch up", 2*sdk.Patience, func(ctx context.Context) error {
			var held []int64
			if err := entries(c, db).Distinct(ctx, "_id", bson.D{}).Decode(&held); err != nil {
				return err
			}
			return l.judge(held)
		})
	}); err != nil {
		return err
	}
	return engines.Of(db).EveryTypeIntact(ctx)
}

func (l *ledger) judge(held []int64) error {
	slices.Sort(held)
	lost := slices.DeleteFunc(slices.Clone(l.confirmed), func(id int64) bool {
		_, found := slices.BinarySearch(held, id)
		return found
	})
	switch earlier := len(l.confirmed) - 1; {
	case len(lost) == 0:
		return nil
	case lost[len(lost)-1] == l.confirmed[earlier]:
		return fmt.Errorf("it lacks the latest write, number %d", l.confirmed[earlier])
	case len(lost) == earlier:
		return sdk.Violation("it came back empty: all %d confirmed writes are lost", earlier)
	default:
		return sdk.Violation("it lost %d of %d confirmed writes, from number %d to %d", len(lost), earlier, lost[0], lost[len(lost)-1])
	}
}
