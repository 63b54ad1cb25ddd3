package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// HasGrown says whether the primary has taken in as many members as were asked for: by their votes, or
// where members have none, by the database being healthy.
func (tr *Session) HasGrown(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	voting := tr.Server().Voting()
	if voting == nil {
		db, err := tr.Database(ctx, tr.Args)
		if errors.As(err, new(*sdk.Miscount)) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		_, unhealthy := engines.Of(db).AwaitHealthy(ctx, time.Second)
		return unhealthy == nil, nil
	}
	reader, err := voting.OpenVotes(tr.Primary)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	votes, err := reader.Read(ctx)
	return len(votes.Voters) >= tr.Args.Members, err
}

// judgeDeparture is given the configurations that the staying members held after a pod was seen
// terminating. A removal that a majority has committed has reached at least one of them, so a member
// that merely lags brings no blame.
func judgeDeparture(m sdk.Member, configs []engine.Votes) error {
	if len(configs) == 0 {
		return fmt.Errorf("no member was asked about %s", m.Pod)
	}
	newest := slices.MaxFunc(configs, func(a, b engine.Votes) int {
		// A forced reconfiguration has no term, and then the version alone decides.
		if a.Term > 0 && b.Term > 0 && a.Term != b.Term {
			return cmp.Compare(a.Term, b.Term)
		}
		return cmp.Compare(a.Version, b.Version)
	})
	if voters := newest.Voters; slices.Contains(voters, m.Host) {
		return sdk.Violation("pod %s was terminating while still one of %d voters in version %d of the configuration, the newest on the %d members that stay",
			m.Pod, len(voters), newest.Version, len(configs))
	}
	return nil
}
