package durability

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// writeInterval puts some writes into the last 100 ms before a kill, which a server loses if it
// confirms them before they are in its journal.
const writeInterval = 25 * time.Millisecond

const ledgerSet = "ledger"

// ledger numbers the writes to a database, and remembers those that were confirmed.
type ledger struct {
	last      int64
	confirmed []int64
	losses    *losses
	// replicated is the last write that was seen on every member, and failedOver says that another
	// member has become the primary since.
	replicated int64
	failedOver bool
	reign      reign
}

func (l *ledger) write(ctx context.Context, to engine.Session) error {
	l.last++
	err := to.Insert(ctx, ledgerSet, engine.Record{ID: l.last})
	if err == nil {
		l.confirmed = append(l.confirmed, l.last)
	}
	return err
}

// writeOne tries until a write is confirmed.
func (l *ledger) writeOne(ctx context.Context, db *sdk.Database) error {
	return steps.AsApplication(db, func(s engine.Session) error {
		return sdk.Await(ctx, "a write of the application to be confirmed", 2*sdk.Patience, func(ctx context.Context) error { return l.write(ctx, s) })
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
	return steps.AsApplication(db, func(s engine.Session) error {
		if err := l.write(ctx, s); err != nil {
			return fmt.Errorf("the control, a write before the fault, failed: %w", err)
		}
		writing, stop := context.WithCancel(ctx)
		stopped := steps.InBackground(func() (struct{}, error) {
			for tick := time.Tick(writeInterval); ; {
				select {
				case <-writing.Done():
					return struct{}{}, nil
				case <-tick:
					_ = l.write(writing, s) // one that fails may or may not be kept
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
	lost := make([][]int64, len(db.Members))
	if err := steps.OnEachMember(db, func(i int, s engine.Session) error {
		return sdk.Await(ctx, "the member to catch up", 2*sdk.Patience, func(ctx context.Context) error {
			held, err := s.Records(ctx, ledgerSet)
			if err == nil {
				lost[i], err = l.judge(held)
			}
			return err
		})
	}); err != nil {
		return err
	}
	if err := l.writeOff(db.Members, lost); err != nil {
		return err
	}
	return engines.Of(db).EveryTypeIntact(ctx)
}

// judge returns the confirmed writes that a member lacks, if a failover may have lost them all.
func (l *ledger) judge(held []engine.Record) ([]int64, error) {
	has := map[int64]bool{}
	for _, r := range held {
		has[r.ID] = true
	}
	lost := slices.DeleteFunc(slices.Clone(l.confirmed), func(id int64) bool { return has[id] })
	switch earlier := len(l.confirmed) - 1; {
	case len(lost) == 0:
		return nil, nil
	case lost[len(lost)-1] == l.confirmed[earlier]:
		return nil, fmt.Errorf("it lacks the latest write, number %d", l.confirmed[earlier])
	case len(lost) == earlier:
		return nil, sdk.Violation("it came back empty: all %d confirmed writes are lost", earlier)
	default:
		if why, excused := l.excuses(lost); !excused {
			return nil, sdk.Violation("it lost %d of %d confirmed writes, from number %d to %d%s", len(lost), earlier, lost[0], lost[len(lost)-1], why)
		}
		return lost, nil
	}
}
