package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
	"github.com/assay/assay/operator/internal/plan"
)

// canCatchUp stalls if pod n has data that ends before every healthy member's oplog begins, as a
// retained claim may. It would stay in RECOVERING, with a vote that majority writes wait for.
func (p *pass) canCatchUp(ctx context.Context, s plan.State, n int) error {
	newest, err := p.members[n].conn.NewestWrite(ctx)
	if err != nil {
		return outcome.Wait("Waiting", "waiting to read the oplog of pod %d: %v", n, err)
	}
	if newest.IsZero() || s.Healthy(s.Configured) == 0 {
		return nil
	}
	for i, source := range p.members[:s.Configured] {
		if !s.Slots[i].Healthy {
			continue
		}
		oldest, err := source.conn.OldestWrite(ctx)
		if err != nil {
			return fmt.Errorf("reading the oplog of member %d: %w", i, err)
		}
		if !oldest.After(newest) {
			return nil
		}
	}
	return outcome.Stall("MemberTooStale", "the data in claim %s is older than the other members' oplogs, so it cannot catch up; "+
		"delete that claim and then pod %s, to copy the data anew", objects.ClaimName(p.db, n), objects.PodName(p.db, n))
}

// staleMember returns the stall of the first member that waiting will not make healthy, or nil.
func (p *pass) staleMember(ctx context.Context, s plan.State) error {
	for i, m := range p.members[:s.Configured] {
		if !m.answers() || m.probe.LastWrite.Date.IsZero() || m.probe.Primary || m.probe.Secondary {
			continue
		}
		if pending, ok := errors.AsType[*outcome.Pending](p.canCatchUp(ctx, s, i)); ok && pending.Stalled {
			return pending
		}
	}
	return nil
}
