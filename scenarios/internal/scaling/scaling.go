// Package scaling is the built-in scenario scaling.
package scaling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// Scenario returns the scenario with its checks.
func Scenario(sizes []int) sdk.Scenario {
	return sdk.Scenario{
		Name:      "scaling",
		Summary:   fmt.Sprintf("Scale through the sizes %v, then lose the primary and then the majority, all while clients read and write", sizes),
		Needs:     []string{sdk.OpCreate},
		Engines:   evidence.Engines(),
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
		voting := tr.Server().Voting()
		if voting == nil {
			return scale(ctx, tr, r, to)
		}
		var before string
		if to < from {
			before = electLastMember(ctx, tr, voting) + "; "
		}
		observed, err := scaleWatchingVotes(ctx, tr, r, to)
		return before + observed, err
	})
}

// electLastMember makes a shrink remove the primary, and says whether it will. An operator is free to
// make that member unelectable.
func electLastMember(ctx context.Context, tr *traffic.Session, voting engine.Voting) string {
	last := tr.DB.Members[len(tr.DB.Members)-1]
	if err := voting.Elect(ctx, last); err != nil {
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
		var elected string
		paused, hang := tr.Primary, &traffic.Hang{Fault: pause}
		if err := sdk.Under(ctx, func() (err error) {
			if elected, err = tr.AwaitSuccessor(ctx); err != nil {
				return err
			}
			writes, err := tr.HoldAllConfirmed(ctx, elected)
			observed = fmt.Sprintf("with %s paused, %s confirmed writes and held all %d confirmed ones%s", paused.Pod, elected, writes, tr.LossNote())
			return err
		}, hang); err != nil {
			return "", err
		}
		if err := tr.Settle(ctx); err != nil {
			return "", err
		}
		return observed, judgeSuccessor(paused, elected, hang.Restarted)
	})
}

// judgeSuccessor does not blame an operator whose primary is back before it would have been replaced, but that is no failover.
func judgeSuccessor(paused sdk.Member, writer string, restarted bool) error {
	switch {
	case writer != paused.Host:
		return nil
	case restarted:
		return fmt.Errorf("%w: a liveness probe restarted %s before any failover, and it went on as the primary with all confirmed writes", errors.ErrUnsupported, paused.Pod)
	}
	return fmt.Errorf("%s confirmed a write while it was paused", paused.Pod)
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

// scale changes the database's size, and verifies it.
func scale(ctx context.Context, tr *traffic.Session, r *traffic.Resize, members int) (observed string, err error) {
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
	return observed, err
}

// scaleWatchingVotes is scale, and requires that no member's pod terminated
// meanwhile with a vote.
func scaleWatchingVotes(ctx context.Context, tr *traffic.Session, r *traffic.Resize, members int) (observed string, err error) {
	votes, err := traffic.WatchVotes(ctx, tr.Fixture, tr.DB)
	if err != nil {
		return "", err
	}
	defer votes.Close()
	observed, err = scale(ctx, tr, r, members)
	departed, judged := votes.Judge(slices.Concat(r.Before, r.After), r.Staying(votes))
	if err != nil && !sdk.IsViolation(judged) {
		return "", err
	}
	return observed + "; " + departed, errors.Join(judged, err)
}
