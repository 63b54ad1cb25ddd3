package steps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// Starts are the times at which servers started, by their containers' ids.
type Starts map[string]time.Time

// ReadStarts asks each member.
func ReadStarts(ctx context.Context, db *sdk.Database) (Starts, error) {
	times := make([]time.Time, len(db.Members))
	if err := db.EachMember(func(i int, m sdk.Member) (err error) {
		times[i], err = engines.Of(db).Started(ctx, m)
		return err
	}); err != nil {
		return nil, fmt.Errorf("asking when the servers started: %w", err)
	}
	starts := Starts{}
	for i, m := range db.Members {
		starts[m.ContainerID] = times[i]
	}
	return starts, nil
}

// NoneHidden returns an error if a server has started again in the same container, which a watch on the pods does not see.
func (before Starts) NoneHidden(ctx context.Context, db *sdk.Database) error {
	now, err := ReadStarts(ctx, db)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(db.Members, func(m sdk.Member) bool {
		was, same := before[m.ContainerID]
		return same && !was.Equal(now[m.ContainerID])
	}); i >= 0 {
		return fmt.Errorf("the server of %s was restarted inside its container, and whether the others served then is not known", db.Members[i].Pod)
	}
	return nil
}
