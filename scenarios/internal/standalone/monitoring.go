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
	// metricsPatience allows for an exporter that keeps its answer for half a minute.
	metricsPatience = 45 * time.Second
	// monitoredWrites is more than a counter of seconds could reach while the check waits.
	monitoredWrites = 50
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
		before, err := stillUnderReads(ctx, counting)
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
		return fmt.Sprintf("the members' counters went from %v to %v", before, after), err
	})
}

// countingMembers returns the database with only the members whose counters can grow.
func countingMembers(ctx context.Context, db *sdk.Database) (_ *sdk.Database, err error) {
	if engines.Of(db).ReplicasCount() {
		return db, nil
	}
	alone := *db
	primary, err := engines.Of(db).AwaitHealthy(ctx, sdk.Patience)
	alone.Members = []sdk.Member{primary}
	return &alone, err
}

// stillUnderReads is the control: a counter of commands or queries would grow with the writes too. It
// returns the counters after the reads.
func stillUnderReads(ctx context.Context, db *sdk.Database) ([]float64, error) {
	before, err := awaitInserts(ctx, db, make([]float64, len(db.Members)), 0)
	if err != nil {
		return nil, err
	}
	if err := steps.OnEachMember(db, func(_ int, s engine.Session) (err error) {
		for i := 0; i < monitoredWrites && err == nil; i++ {
			_, err = s.Records(ctx, "probe")
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("reading: %w", err)
	}
	after, err := awaitInserts(ctx, db, before, 0)
	if err != nil {
		return nil, err
	}
	return after, db.EachMember(func(i int, _ sdk.Member) error { return stoodStill(before[i], after[i]) })
}

// stoodStill allows for an earlier write that reached a secondary late.
func stoodStill(from, to float64) error {
	if to-from >= monitoredWrites {
		return sdk.Violation("the counter went from %v to %v with no insert", from, to)
	}
	return nil
}

// awaitInserts returns each member's counter once it has grown by so much.
func awaitInserts(ctx context.Context, db *sdk.Database, from []float64, by float64) ([]float64, error) {
	counts := make([]float64, len(db.Members))
	return counts, db.EachMember(func(i int, m sdk.Member) error {
		return sdk.Await(ctx, "its metrics", metricsPatience, func(ctx context.Context) (err error) {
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
