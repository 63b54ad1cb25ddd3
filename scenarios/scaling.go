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
		Summary: "Grow from 3 members to 5 and 7, shrink to 3, then lose the primary and the majority, all under traffic",
		Checks: slices.Concat([]string{"members.healthy"}, scaleChecks(sizes),
			[]string{"scale.volumes-released", "failover.elected", "quorum.majority-refused"}, historyChecks),
		Needs:     []string{OpCreate},
		NeedsData: true,
		Heavy:     true,
		Timeout:   15 * time.Minute,
		Run:       func(ctx context.Context, t *T) error { return underTraffic(ctx, t, runScaling) },
	}
}

func runScaling(ctx context.Context, tr *trial) {
	if !checkScale(ctx, tr, 3, 5) || !checkScale(ctx, tr, 5, 7) {
		return
	}
	volumes, err := volumesOf(ctx, tr.Fixture, tr.db.Members)
	if !checkScale(ctx, tr, 7, 3) {
		return
	}

	tr.Step("pause the primary")
	if checkFailover(ctx, tr) {
		tr.Step("pause both secondaries")
		checkQuorum(ctx, tr)
	}

	// This comes last so that the volumes are reclaimed while the faults run.
	tr.Step("look for the removed members' volumes")
	checkVolumesReleased(ctx, tr, volumes, err)
}

// checkScale reports whether the story can go on, which it also can when the profile cannot scale.
func checkScale(ctx context.Context, tr *trial, from, to int) bool {
	tr.Step(fmt.Sprintf("scale from %d to %d", from, to))
	expected := fmt.Sprintf("exactly %d voting members that hold all confirmed data, and no terminating pod is ever a voter", to)
	return tr.Check(ctx, fmt.Sprintf("scale.%d-%d", from, to), expected, func() (string, error) {
		if !tr.Supports(OpScale) {
			return "", errCannotScale
		}
		var before string
		if to < from {
			before = tr.electLastMember(ctx) + "; "
		}
		observed, err := tr.scaleWatchingVotes(ctx, to)
		return before + observed, err
	}) || !tr.Supports(OpScale)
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
	const expected = "with both secondaries paused, the primary is reachable but does not acknowledge a majority write"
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
