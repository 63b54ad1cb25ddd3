package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

const (
	checkRecovers      = "chaos.recovers"
	checkChaosVotes    = "chaos.votes-removed-first"
	checkChaosReleased = "chaos.volumes-released"

	// The database has chaosSmall members at first, and chaosLarge once it has grown.
	chaosSmall, chaosLarge = 3, 5
)

func chaos(suite int) Scenario {
	var shrinkChecks []string
	if suite >= 2 {
		shrinkChecks = []string{checkChaosVotes, checkChaosReleased}
	}
	return Scenario{
		Name:      "chaos",
		Summary:   "Every kind of fault under traffic, in an order drawn from the seed",
		Checks:    slices.Concat([]string{"members.healthy", checkRecovers}, shrinkChecks, historyChecks),
		Needs:     []string{OpCreate},
		NeedsData: true,
		Heavy:     true,
		Timeout:   20 * time.Minute,
		Run: func(ctx context.Context, t *T) error {
			return underTraffic(ctx, t, chaosSmall, func(ctx context.Context, tr *trial) { runChaos(ctx, tr, shrinkChecks) })
		},
	}
}

func runChaos(ctx context.Context, tr *trial, shrinkChecks []string) {
	const expected = "after each fault, exactly the members asked for are healthy, vote, serve clients and hold all confirmed data"
	var survived, left []string
	for _, b := range drawSchedule(tr.Seed) {
		if b.scales() && !tr.Supports(OpScale) {
			left = append(left, b.String())
			continue
		}
		// There are fewer than the schedule expects when the profile cannot scale.
		if secondaries := len(tr.secondaries()); b.secondary > secondaries {
			b.secondary = 1 + (b.secondary-1)%secondaries
		}
		tr.Step(b.String())
		if tr.Check(ctx, checkRecovers, expected, func() (observed string, _ error) {
			note, err := tr.deal(ctx, b, len(shrinkChecks) > 0)
			if err == nil {
				observed, err = tr.verify(ctx)
			}
			if err != nil {
				return "", fmt.Errorf("%s: %w", b, err)
			}
			return fmt.Sprintf("%s: %s%s", b, note, observed), nil
		}) {
			survived = append(survived, b.String())
		} else if !tr.usable(ctx) {
			return
		}
	}
	// A check that was made in part is skipped, but still says what it saw.
	if len(left) > 0 {
		tr.Check(ctx, checkRecovers, expected, func() (string, error) {
			return "", fmt.Errorf("%w, so it left out %q; the database recovered from %q", errCannotScale, left, survived)
		})
		tr.skip(ctx, errCannotScale, shrinkChecks...)
	}
}

// deal takes one step of the schedule. The note, if there is one, begins what the check observed.
func (tr *trial) deal(ctx context.Context, b blow, judgeShrink bool) (note string, err error) {
	switch {
	case !b.scales():
		return "", tr.hurtMember(ctx, b)
	case b.kind == blowKillOperator:
		return "", tr.killOperatorInMidScale(ctx)
	}
	return tr.shrinkAndRegrow(ctx, judgeShrink)
}

// hurtMember injects one fault, keeps it until clients have met it, and heals it.
func (tr *trial) hurtMember(ctx context.Context, b blow) error {
	inject, meanwhile := tr.faults.Pause, tr.awaitServiceWithout
	switch b.kind {
	case blowPartition:
		inject, meanwhile = tr.faults.Partition, tr.awaitServiceBeside
	case blowKill:
		inject, meanwhile = tr.faults.KillContainer, tr.awaitAttempts
	case blowDelete:
		inject, meanwhile = tr.faults.DeletePod, tr.awaitAttempts
	}
	victim := tr.primary
	if !b.primary {
		victim = tr.secondaries()[b.secondary-1]
	}
	fault, err := inject(ctx, tr.db, victim)
	if err != nil {
		return err
	}
	// After a kill or a deletion, a successor may have been elected already.
	if b.primary && (b.kind == blowPause || b.kind == blowPartition) {
		if err := tr.stillPrimary(); err != nil {
			return errors.Join(err, fault.Heal(ctx))
		}
	}
	return Under(ctx, func() error { return meanwhile(ctx, victim) }, fault)
}

// awaitServiceWithout waits until the other members have given the victim up, and serve clients.
func (tr *trial) awaitServiceWithout(ctx context.Context, victim Member) (err error) {
	if victim == tr.primary {
		_, err = tr.awaitNewPrimary(ctx)
	} else {
		err = tr.awaitMissed(ctx, victim)
	}
	if err != nil {
		return err
	}
	return stallAfter(ctx, "clients to be served without "+victim.Pod, electionPatience, tr.clients.AwaitConfirmed)
}

// awaitMissed waits until the primary calls a secondary unreachable. A fault that ended sooner would
// have tested neither the set nor its operator, which is also why running out is no stall.
func (tr *trial) awaitMissed(ctx context.Context, victim Member) error {
	err := withClient(ctx, tr.db.Direct(tr.primary, tr.db.Admin), func(c *mongo.Client) error {
		return Await(ctx, tr.primary.Pod+" to miss "+victim.Pod, electionPatience, func(ctx context.Context) error {
			var view memberView
			if err := c.Database("admin").RunCommand(ctx, command("replSetGetStatus")).Decode(&view); err != nil {
				return err
			}
			if slices.Contains(view.Members, memberState{Host: victim.Host, State: "SECONDARY"}) {
				return errors.New("it is still listed as a secondary")
			}
			return nil
		})
	})
	if err != nil {
		return errors.New("the fault went unnoticed: " + err.Error())
	}
	return nil
}

// awaitServiceBeside first shows that clients still reach the victim, which is what tells a partition
// from a crash.
func (tr *trial) awaitServiceBeside(ctx context.Context, victim Member) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	direct, err := tr.clients.Direct(bounded, victim.Host)
	if err != nil {
		return fmt.Errorf("the partition must leave clients their way in: %w", err)
	}
	direct.Close()
	return tr.awaitServiceWithout(ctx, victim)
}

func (tr *trial) awaitAttempts(ctx context.Context, _ Member) error {
	return tr.clients.AwaitAttempts(ctx)
}
