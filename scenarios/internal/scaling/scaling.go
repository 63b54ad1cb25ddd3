// Package scaling is the built-in scenario scaling.
package scaling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// Scenario returns the scenario with its checks.
func Scenario(sizes []int) sdk.Scenario {
	return sdk.Scenario{
		Name:      "scaling",
		Summary:   fmt.Sprintf("Scale through the sizes %v, then lose the primary and then the majority, all while clients read and write", sizes),
		Needs:     []string{sdk.OpCreate},
		NeedsData: true,
		Heavy:     true,
		Timeout:   15 * time.Minute,
		Run: func(ctx context.Context, t *sdk.T) error {
			return traffic.Run(ctx, t, sizes[0], func(ctx context.Context, tr *traffic.Session) { run(ctx, tr, sizes) })
		},
	}.With(checks(sizes)...)
}

func run(ctx context.Context, tr *traffic.Session, sizes []int) {
	var shrink *traffic.Resize
	judgeShrink := func() {
		if shrink != nil {
			tr.Step("look for the removed members' volumes")
			testVolumesReleased(ctx, tr, shrink)
			shrink = nil
		}
	}
	// The last shrink is judged at the end, so that its volumes are reclaimed while the faults run.
	defer judgeShrink()
	for i, to := range sizes[1:] {
		judgeShrink()
		r, passed := testScale(ctx, tr, sizes[i], to)
		if to < sizes[i] {
			shrink = r
		}
		if !passed && !tr.Usable(ctx) {
			return
		}
	}
	tr.Step("pause the primary")
	if testFailover(ctx, tr) || tr.Usable(ctx) {
		tr.Step("pause the secondaries")
		testQuorum(ctx, tr)
	}
}

func testScale(ctx context.Context, tr *traffic.Session, from, to int) (r *traffic.Resize, passed bool) {
	tr.Step(fmt.Sprintf("scale from %d to %d", from, to))
	r = tr.BeginResize(ctx)
	return r, tr.Judge(ctx, checkStep(from, to), func() (string, error) {
		if !tr.Supports(sdk.OpScale) {
			return "", traffic.ErrCannotScale
		}
		if len(r.Before) != from {
			return "", fmt.Errorf("the database never had %d members", from)
		}
		var before string
		if to < from {
			before = electLastMember(ctx, tr) + "; "
		}
		observed, err := scaleWatchingVotes(ctx, tr, r, to)
		return before + observed, err
	})
}

// electLastMember makes a shrink remove the primary, and says whether it will. An operator is free to
// make that member unelectable.
func electLastMember(ctx context.Context, tr *traffic.Session) string {
	last := tr.DB.Members[len(tr.DB.Members)-1]
	if err := mongodb.WithClient(ctx, tr.DB.Direct(last, tr.DB.Admin), func(c *mongo.Client) error {
		// A candidate that is one write behind loses.
		return sdk.Await(ctx, "its election", sdk.Patience/2, func(ctx context.Context) error {
			return c.Database("admin").RunCommand(ctx, mongodb.Command("replSetStepUp")).Err()
		})
	}); err != nil {
		return fmt.Sprintf("%s could not be made the primary beforehand (%v)", last.Pod, err)
	}
	return last.Pod + " was made the primary beforehand"
}

func testFailover(ctx context.Context, tr *traffic.Session) bool {
	return tr.Judge(ctx, checkFailover, func() (observed string, err error) {
		pause, err := tr.Faults.Pause(ctx, tr.DB, tr.Primary)
		if err != nil {
			return "", err
		}
		if err := tr.StillPrimary(); err != nil {
			return "", errors.Join(err, pause.Heal(ctx))
		}
		if err := sdk.Under(ctx, func() error {
			elected, err := tr.AwaitNewPrimary(ctx)
			if err != nil {
				return err
			}
			writes, err := tr.HoldAllConfirmed(ctx, elected)
			observed = fmt.Sprintf("with %s paused, %s took majority writes and held all %d confirmed ones", tr.Primary.Pod, elected, writes)
			return err
		}, pause); err != nil {
			return "", err
		}
		return observed, tr.Settle(ctx)
	})
}

func testQuorum(ctx context.Context, tr *traffic.Session) {
	tr.Judge(ctx, checkQuorum, func() (observed string, err error) {
		bounded, cancel := context.WithTimeout(ctx, sdk.Patience)
		defer cancel()
		primary, err := tr.Clients.Direct(bounded, tr.Primary.Host)
		if err != nil {
			return "", err
		}
		defer primary.Close()
		if _, err := primary.WriteMajority(bounded, sdk.Patience); err != nil {
			return "", fmt.Errorf("the control, a majority write before the pause, failed: %w", err)
		}
		pauses, err := pauseAll(ctx, tr, tr.Secondaries())
		if err != nil {
			return "", err
		}
		if err := sdk.Under(ctx, func() error {
			if err := tr.StillPrimary(); err != nil {
				return err
			}
			bounded, cancel := context.WithTimeout(ctx, sdk.Patience)
			defer cancel()
			write, answer := primary.WriteMajority(bounded, time.Second)
			observed = fmt.Sprintf("%s answered %q; the write of value %d is recorded as %s", tr.Primary.Pod, write.Error, write.Value, write.Outcome)
			return errors.Join(judgeMinorityWrite(answer), tr.Clients.AwaitAttempts(bounded))
		}, pauses...); err != nil {
			return "", err
		}
		return observed, tr.Settle(ctx)
	})
}

func testVolumesReleased(ctx context.Context, tr *traffic.Session, shrink *traffic.Resize) {
	tr.Judge(ctx, checkVolumesReleased, func() (observed string, err error) {
		removed, err := tr.RemovedVolumes(shrink)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%d PVCs of removed members are gone, and %d others keep their UIDs", len(removed), len(shrink.Volumes)-len(removed)),
			shrink.AwaitReleased(ctx, tr.Client())
	})
}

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
