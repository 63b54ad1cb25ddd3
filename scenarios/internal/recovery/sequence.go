package recovery

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/assay/assay/scenarios/sdk"
)

const (
	sequencePrefix = "sequence"
	// One of the two collections is made slow to copy, so that a backup that merely
	// copies each in its own time sees them at different moments.
	ballastDocuments, ballastBytes = 128, 64 << 10
	// stampID is the first document of the slow collection, which a copy reads long before the last.
	stampID         = -1
	sequenceOpening = 4
	sequencePace    = 5 * time.Millisecond
	// leastWrites is how many must be made during the backup for it to have been one under writes.
	leastWrites = 20
)

// sequence is a run of numbered writes, each made once the one before it is acknowledged. The even
// ones go to one collection and the odd ones to the other. After each pair the stamp gets their count.
// Ballast has negative numbers.
type sequence struct {
	// before is how many were on a majority when the backup was asked for, and total how many were made.
	before, total int
	broken        error
}

func sequenceCollection(db *mongo.Database, number int) *mongo.Collection {
	return db.Collection(fmt.Sprint(sequencePrefix, number&1))
}

func (l *sequence) open(ctx context.Context, db *mongo.Database) error {
	ballast := make([]bson.D, ballastDocuments)
	for i := range ballast {
		filler := make([]byte, ballastBytes)
		_, _ = rand.Read(filler) // documented never to fail
		ballast[i] = bson.D{{Key: "_id", Value: -1 - i}, {Key: "filler", Value: filler}}
	}
	ballast[0] = bson.D{{Key: "_id", Value: stampID}, {Key: "count", Value: sequenceOpening}}
	if _, err := sequenceCollection(db, 1).InsertMany(ctx, ballast); err != nil {
		return err
	}
	for ; l.total < sequenceOpening; l.total++ {
		if err := enter(ctx, db, l.total); err != nil {
			return err
		}
	}
	l.before = l.total
	return nil
}

func enter(ctx context.Context, db *mongo.Database, number int) error {
	_, err := sequenceCollection(db, number).InsertOne(ctx, bson.D{{Key: "_id", Value: number}})
	return err
}

// write goes on until done is closed. Some pairs are transactions, which the oplog holds in another form.
func (l *sequence) write(ctx context.Context, db *mongo.Database, done <-chan struct{}) error {
	// The more writes there are, the less room a backup has to look consistent by luck.
	db = db.Client().Database(db.Name(), options.Database().SetWriteConcern(writeconcern.W1()))
	session, err := db.Client().StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	pair := func(ctx context.Context) (any, error) {
		if err := enter(ctx, db, l.total); err != nil {
			return nil, err
		}
		if err := enter(ctx, db, l.total+1); err != nil {
			return nil, err
		}
		return sequenceCollection(db, 1).UpdateByID(ctx, stampID, bson.D{{Key: "$set", Value: bson.D{{Key: "count", Value: l.total + 2}}}})
	}
	for pace := time.Tick(sequencePace); ; l.total += 2 {
		select {
		case <-done:
			return nil
		case <-pace:
		}
		if l.total%8 == 0 {
			_, err = session.WithTransaction(ctx, pair, options.Transaction().SetWriteConcern(writeconcern.W1()))
		} else {
			_, err = pair(ctx)
		}
		if err != nil {
			return fmt.Errorf("write %d or the next failed: %w", l.total, err)
		}
	}
}

// readSequence returns the numbers in both collections, sorted.
func readSequence(ctx context.Context, db *mongo.Database) ([]int, error) {
	var numbers []int
	for side := range 2 {
		var held []int
		if err := sequenceCollection(db, side).Distinct(ctx, "_id", bson.D{}).Decode(&held); err != nil {
			return nil, fmt.Errorf("reading the numbered writes: %w", err)
		}
		numbers = append(numbers, held...)
	}
	slices.Sort(numbers)
	return numbers, nil
}

func readStamp(ctx context.Context, db *mongo.Database) (int, error) {
	var stamp struct{ Count int }
	err := sequenceCollection(db, 1).FindOne(ctx, bson.D{{Key: "_id", Value: stampID}}).Decode(&stamp)
	return stamp.Count, err
}

// judgeStamp catches a copy whose collections end at one moment by luck, but began at another.
func judgeStamp(held []int, stamp int) error {
	if n := len(held) - ballastDocuments; stamp > n || stamp < n-2 {
		return sdk.Violation("it holds %d writes, beside the count of them as it stood at %d", n, stamp)
	}
	return nil
}

// prefixIn returns how many writes held has, if it has all the ballast and no write without those before it.
func prefixIn(held []int) (int, error) {
	for i, number := range held {
		if want := i - ballastDocuments; number != want {
			return 0, sdk.Violation("it holds write %d but not write %d, which was acknowledged earlier", number, want)
		}
	}
	return len(held) - ballastDocuments, nil
}

func (l *sequence) judgePrefix(held []int) (string, error) {
	n, err := prefixIn(held)
	switch {
	case err != nil:
		return "", err
	case n < l.before:
		return "", sdk.Violation("it lacks write %d, which was acknowledged before the backup was asked for", n)
	case l.broken != nil:
		return "", l.broken
	case n > l.total:
		return "", sdk.Violation("it holds %d writes, but only %d were made", n, l.total)
	case l.total-l.before < leastWrites || n == l.before || n == l.total:
		return "", fmt.Errorf("it holds the first %d writes, but those from %d to %d do not show that writes went on around that moment", n, l.before, l.total)
	}
	return fmt.Sprintf("writes %d to %d were made during the backup, and it holds exactly the first %d", l.before, l.total, n), nil
}

// judgeWhole is for the source.
func (l *sequence) judgeWhole(held []int) error {
	n, err := prefixIn(held)
	if err == nil && (n < l.total || n > l.total && l.broken == nil) {
		err = sdk.Violation("it holds %d of the numbered writes, and %d were acknowledged", n, l.total)
	}
	return err
}
