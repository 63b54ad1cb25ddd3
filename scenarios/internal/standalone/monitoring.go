package standalone

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// monitoredWrites is more than a counter of seconds could reach while the check waits.
	monitoredWrites = 50
	// lateReads is more than the inserts of earlier checks, which a late counter may still be catching up with.
	lateReads    = 1000
	latePatience = 45 * time.Second
)

func testMonitoring(ctx context.Context, t *sdk.T, db *sdk.Database) {
	t.Judge(ctx, checkMonitoring, func() (string, error) {
		if db.Metrics == nil {
			return "", fmt.Errorf("%w: the profile has no database.metrics", errors.ErrUnsupported)
		}
		counting, err := countingMembers(ctx, db)
		if err != nil {
			return "", err
		}
		late, reads := engines.Of(db).Counters().Late, monitoredWrites
		if late {
			reads = lateReads
		}
		before, err := stillUnderReads(ctx, counting, reads)
		if err != nil {
			return "", err
		}
		if err := steps.AsApplication(db, func(s engine.Session) error {
			// One by one, since a secondary counts a replicated batch as one operation.
			for range monitoredWrites {
				if err := s.Insert(ctx, "monitored", engine.Record{}); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return "", fmt.Errorf("writing: %w", err)
		}
		after, err := awaitInserts(ctx, counting, before, monitoredWrites)
		// Only a scrape that shows the writes is sure to show the reads.
		if err == nil && late {
			err = counting.EachMember(func(i int, _ sdk.Member) error {
				return stoodStill(before[i]+monitoredWrites, after[i], reads-monitoredWrites)
			})
		}
		return fmt.Sprintf("the members' counters went from %v to %v", before, after), err
	})
}

// countingMembers returns the database with only the members whose counters can grow.
func countingMembers(ctx context.Context, db *sdk.Database) (_ *sdk.Database, err error) {
	if engines.Of(db).Counters().OnReplicas {
		return db, nil
	}
	alone := *db
	primary, err := engines.Of(db).AwaitHealthy(ctx, sdk.Patience)
	alone.Members = []sdk.Member{primary}
	return &alone, err
}

// stillUnderReads is the control: a counter of commands or queries would grow with the writes too. It
// returns the counters after the reads.
func stillUnderReads(ctx context.Context, db *sdk.Database, reads int) ([]float64, error) {
	before, err := awaitInserts(ctx, db, make([]float64, len(db.Members)), 0)
	if err != nil {
		return nil, err
	}
	if err := steps.OnEachMember(db, func(_ int, s engine.Session) (err error) {
		for i := 0; i < reads && err == nil; i++ {
			_, err = s.Records(ctx, "probe")
			err = errors.Join(err, s.Ping(ctx))
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("reading: %w", err)
	}
	after, err := awaitInserts(ctx, db, before, 0)
	if err != nil {
		return nil, err
	}
	return after, db.EachMember(func(i int, _ sdk.Member) error { return stoodStill(before[i], after[i], reads) })
}

// stoodStill allows for an earlier write that reached a secondary late.
func stoodStill(from, to float64, reads int) error {
	if to-from >= float64(reads) {
		return sdk.Violation("the counter went from %v to %v with no insert", from, to)
	}
	return nil
}

// awaitInserts returns each member's counter once it has grown by so much.
func awaitInserts(ctx context.Context, db *sdk.Database, from []float64, by float64) ([]float64, error) {
	counts, patience := make([]float64, len(db.Members)), sdk.Patience
	if engines.Of(db).Counters().Late {
		patience = latePatience
	}
	return counts, db.EachMember(func(i int, m sdk.Member) error {
		return sdk.Await(ctx, "its metrics", patience, func(ctx context.Context) (err error) {
			if counts[i], err = db.Inserts(ctx, m); err != nil {
				return err
			}
			return grewBy(from[i], counts[i], by)
		})
	})
}

func grewBy(from, to, by float64) error {
	if to >= from+by { // false for NaN
		return nil
	}
	return fmt.Errorf("the counter went from %v to %v after %v inserts", from, to, by)
}
