package scaling

import (
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// scaleWatchingVotes scales and verifies the database, and requires that no member's pod terminated
// meanwhile with a vote.
func scaleWatchingVotes(ctx context.Context, tr *traffic.Session, r *traffic.Resize, members int) (observed string, err error) {
	votes, err := traffic.WatchVotes(ctx, tr.Fixture, tr.DB)
	if err != nil {
		return "", err
	}
	defer votes.Close(ctx)

	scaling, err := tr.StartScaling(ctx, members)
	if err != nil {
		return "", err
	}
	if err = scaling.Wait(ctx); err == nil {
		err = r.AwaitRemoved(ctx, tr.Fixture, tr.Args)
	}
	if err == nil {
		observed, err = tr.Verify(ctx)
	}
	if err == nil {
		err = sdk.Await(ctx, "the removed members' pods to stay away", sdk.Patience, func(ctx context.Context) error {
			return traffic.NoPodsOf(ctx, tr.Client(), tr.Namespace(), r.Removed())
		})
	}
	departed, judged := votes.Judge(slices.Concat(r.Before, r.After), r.Staying(votes))
	if err != nil && !sdk.IsViolation(judged) {
		return "", err
	}
	return observed + "; " + departed, errors.Join(judged, err)
}
