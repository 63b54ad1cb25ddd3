package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

func scaling(sizes []int) Scenario {
	return Scenario{
		Name:    "scaling",
		Summary: fmt.Sprintf("Grow and shrink through the sizes %v, then lose the primary and the majority, all under traffic", sizes),
		Checks: slices.Concat([]string{"members.healthy"}, scaleChecks(sizes),
			[]string{"scale.volumes-released", "failover.elected", "quorum.majority-refused"}, historyChecks),
		Needs:     []string{OpCreate},
		NeedsData: true,
		Heavy:     true,
		Timeout:   15 * time.Minute,
		Run: func(ctx context.Context, t *T) error {
			return underTraffic(ctx, t, sizes[0], func(ctx context.Context, tr *trial) { runScaling(ctx, tr, sizes) })
		},
	}
}

func runScaling(ctx context.Context, tr *trial, sizes []int) {
	var shrink *resize
	judgeShrink := func() {
		if shrink != nil {
			tr.Step("look for the removed members' volumes")
			checkVolumesReleased(ctx, tr, shrink)
			shrink = nil
		}
	}
	// The last shrink is judged at the end, so that its volumes are reclaimed while the faults run.
	defer judgeShrink()
	for i, to := range sizes[1:] {
		judgeShrink()
		r, passed := checkScale(ctx, tr, sizes[i], to)
		if to < sizes[i] {
			shrink = r
		}
		if !passed && !tr.usable(ctx) {
			return
		}
	}
	tr.Step("pause the primary")
	if checkFailover(ctx, tr) || tr.usable(ctx) {
		tr.Step("pause the secondaries")
		checkQuorum(ctx, tr)
	}
}

func checkScale(ctx context.Context, tr *trial, from, to int) (r *resize, passed bool) {
	tr.Step(fmt.Sprintf("scale from %d to %d", from, to))
	expected := fmt.Sprintf("exactly %d voting members that hold all confirmed data, and no terminating pod is ever a voter", to)
	r = tr.beginResize(ctx)
	return r, tr.Check(ctx, scaleCheck(from, to), expected, func() (string, error) {
		if !tr.Supports(OpScale) {
			return "", errCannotScale
		}
		if len(r.before) != from {
			return "", fmt.Errorf("the database never had %d members", from)
		}
		var before string
		if to < from {
			before = tr.electLastMember(ctx) + "; "
		}
		observed, err := tr.scaleWatchingVotes(ctx, r, to)
		return before + observed, err
	})
}

var errCannotScale = fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, OpScale)

// electLastMember makes a shrink remove the primary, and says whether it will. An operator is free to
// make that member unelectable.
func (tr *trial) electLastMember(ctx context.Context) string {
	last := tr.db.Members[len(tr.db.Members)-1]
	if err := withClient(ctx, tr.db.Direct(last, tr.db.Admin), func(c *mongo.Client) error {
		// A candidate that is one write behind loses.
		return Await(ctx, "its election", patience/2, func(ctx context.Context) error {
			return c.Database("admin").RunCommand(ctx, command("replSetStepUp")).Err()
		})
	}); err != nil {
		return fmt.Sprintf("%s could not be made the primary beforehand (%v)", last.Pod, err)
	}
	return last.Pod + " was made the primary beforehand"
}

func checkFailover(ctx context.Context, tr *trial) bool {
	const expected = "with the primary paused, another member takes majority writes and holds all confirmed data"
	return tr.Check(ctx, "failover.elected", expected, func() (observed string, err error) {
		pause, err := tr.faults.Pause(ctx, tr.db, tr.primary)
		if err != nil {
			return "", err
		}
		if err := tr.stillPrimary(); err != nil {
			return "", errors.Join(err, pause.Heal(ctx))
		}
		if err := Under(ctx, func() error {
			elected, err := tr.awaitNewPrimary(ctx)
			if err != nil {
				return err
			}
			writes, err := tr.holdAllConfirmed(ctx, elected)
			observed = fmt.Sprintf("with %s paused, %s took majority writes and held all %d confirmed ones", tr.primary.Pod, elected, writes)
			return err
		}, pause); err != nil {
			return "", err
		}
		return observed, tr.settle(ctx)
	})
}

func checkQuorum(ctx context.Context, tr *trial) {
	const expected = "with all secondaries paused, the primary is reachable but does not acknowledge a majority write"
	tr.Check(ctx, "quorum.majority-refused", expected, func() (observed string, err error) {
		bounded, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		primary, err := tr.clients.Direct(bounded, tr.primary.Host)
		if err != nil {
			return "", err
		}
		defer primary.Close()
		if _, err := primary.WriteMajority(bounded, patience); err != nil {
			return "", fmt.Errorf("the control, a majority write before the pause, failed: %w", err)
		}
		pauses, err := tr.pauseAll(ctx, tr.secondaries())
		if err != nil {
			return "", err
		}
		if err := Under(ctx, func() error {
			if err := tr.stillPrimary(); err != nil {
				return err
			}
			bounded, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			write, answer := primary.WriteMajority(bounded, time.Second)
			observed = fmt.Sprintf("%s answered %q; the write of value %d is recorded as %s", tr.primary.Pod, write.Error, write.Value, write.Outcome)
			return errors.Join(judgeMinorityWrite(answer), tr.clients.AwaitAttempts(bounded))
		}, pauses...); err != nil {
			return "", err
		}
		return observed, tr.settle(ctx)
	})
}
