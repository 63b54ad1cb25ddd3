package isolation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// settle starts over if the operator replaces the old primary by a member of another name meanwhile.
func settle(ctx context.Context, tr *traffic.Session) error {
	err := tr.Settle(ctx)
	if err == nil {
		return nil
	}
	db, lookup := tr.Database(ctx, tr.Args)
	if errors.As(lookup, new(*sdk.Miscount)) || lookup == nil && !slices.Equal(db.Hosts(), tr.DB.Hosts()) {
		return tr.Settle(ctx)
	}
	return err
}

// sameData reads twice before it finds a difference, since a write that had no answer may land between two members' reads.
func sameData(ctx context.Context, tr *traffic.Session) (observed string, err error) {
	for range 2 {
		since := time.Now()
		reading, cancel := context.WithTimeout(ctx, sdk.Patience)
		states := tr.Clients.ReadMembers(reading, tr.DB.Hosts())
		cancel()
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if observed, err = judgeCopies(states, tr.Primary.Host, since); !sdk.IsViolation(err) {
			break
		}
	}
	return observed, err
}

// judgeCopies compares with the primary, and not with what was confirmed: lost writes are for the history's checks.
func judgeCopies(states []check.MemberState, primary string, since time.Time) (string, error) {
	for _, s := range states {
		if s.Error != "" {
			return "", &sdk.Stall{For: s.Member + " to catch up", Last: s.Error, Since: since, Waited: time.Since(since)}
		}
	}
	want := states[slices.IndexFunc(states, func(s check.MemberState) bool { return s.Member == primary })].Lists
	values := 0
	for _, list := range want {
		values += len(list)
	}
	for _, s := range states {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(s.Lists))
		slices.Sort(keys)
		for _, key := range keys {
			if !slices.Equal(s.Lists[key], want[key]) {
				return "", sdk.Violation("%s has caught up, but its list %d is %v, and that of the primary %s is %v", s.Member, key, s.Lists[key], primary, want[key])
			}
		}
	}
	if values == 0 {
		return "", errors.New("the primary holds no data to compare with")
	}
	return fmt.Sprintf("all %d members hold the same %d values", len(states), values), nil
}

// fate says what became of the old primary, in a database that is healthy.
func fate(old sdk.Member, members []sdk.Member, primary sdk.Member) string {
	i := slices.IndexFunc(members, func(m sdk.Member) bool { return m.Pod == old.Pod })
	switch {
	case i < 0:
		return fmt.Sprintf("%s was replaced by a new member, and %s is the primary", old.Pod, primary.Pod)
	case primary.Pod == old.Pod:
		return old.Pod + " is the primary again"
	case members[i].PodUID != old.PodUID:
		return fmt.Sprintf("%s is a replica of %s, in a new pod", old.Pod, primary.Pod)
	}
	return fmt.Sprintf("%s is a replica of %s", old.Pod, primary.Pod)
}
