package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func chaos() Scenario {
	return Scenario{
		Name:    "chaos",
		Summary: "Every kind of fault under traffic, in an order drawn from the seed",
		Checks:  slices.Concat([]string{"members.healthy", "chaos.recovers"}, historyChecks),
		Needs:   []string{OpCreate},
		Timeout: 20 * time.Minute,
		Run:     func(ctx context.Context, t *T) error { return underTraffic(ctx, t, runChaos) },
	}
}

func runChaos(ctx context.Context, tr *trial) {
	const expected = "after each fault, exactly the members asked for are healthy, vote, serve clients and hold all confirmed data"
	for _, b := range drawSchedule(tr.Seed) {
		tr.Step(b.String())
		var err error
		tr.Check(ctx, "chaos.recovers", expected, func() (observed string, _ error) {
			if err = tr.deal(ctx, b); err == nil {
				observed, err = tr.verify(ctx)
			}
			if err != nil {
				return "", fmt.Errorf("%s: %w", b, err)
			}
			return fmt.Sprintf("%s: %s", b, observed), nil
		})
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return
		}
	}
}

// deal injects one fault, keeps it until clients have met it, and heals it.
func (tr *trial) deal(ctx context.Context, b blow) error {
	inject, meanwhile := tr.faults.Pause, tr.awaitServiceWithout
	switch b.kind {
	case blowKillOperator:
		return tr.killOperatorInMidScale(ctx)
	case blowRegrow:
		return tr.shrinkAndRegrow(ctx)
	case blowPartition:
		inject, meanwhile = tr.faults.Partition, tr.awaitServiceBeside
	case blowKill:
		inject, meanwhile = tr.faults.KillContainer, tr.awaitAttempts
	case blowDelete:
		inject, meanwhile = tr.faults.DeletePod, tr.awaitAttempts
	}
	victim := tr.primary
	if secondaries := tr.secondaries(); !b.primary {
		// There are fewer than the schedule expects when the profile cannot scale.
		victim = secondaries[(b.secondary-1)%len(secondaries)]
	}
	fault, err := inject(ctx, tr.db, victim)
	if err != nil {
		return err
	}
	return Under(ctx, func() error { return meanwhile(ctx, victim) }, fault)
}

// awaitServiceWithout waits until the other members serve clients.
func (tr *trial) awaitServiceWithout(ctx context.Context, victim Member) error {
	if victim == tr.primary {
		if _, err := tr.awaitNewPrimary(ctx); err != nil {
			return err
		}
	}
	return stallAfter(ctx, "clients to be served without "+victim.Pod, electionPatience, tr.clients.AwaitConfirmed)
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

// killOperatorInMidScale strikes when the fourth pod appears, and shows that the work was unfinished.
func (tr *trial) killOperatorInMidScale(ctx context.Context) error {
	if !tr.Supports(OpScale) {
		return fmt.Errorf("the profile has no operation %s: %w", OpScale, errors.ErrUnsupported)
	}
	var growth Operation
	fault, err := tr.faults.KillOperator(ctx, func(ctx context.Context) (err error) {
		growth, err = tr.growUntilFirstPod(ctx, 5)
		return err
	})
	if err != nil {
		return err
	}
	config, err := tr.db.config(ctx, tr.primary)
	if err == nil && len(config.voters()) >= tr.args.Members {
		err = errors.New("the kill came too late: every member already had a vote")
	}
	if err := errors.Join(err, Under(ctx, func() error { return tr.clients.AwaitAttempts(ctx) }, fault)); err != nil {
		return err
	}
	return growth.Wait(ctx)
}

func (tr *trial) growUntilFirstPod(ctx context.Context, members int) (Operation, error) {
	pods, err := watchPods(ctx, tr.Fixture)
	if err != nil {
		return nil, err
	}
	defer pods.Stop()
	tr.args.Members = members
	after, err := tr.Database(ctx, tr.args)
	if err != nil {
		return nil, err
	}
	added := podNames(after.Members[len(tr.db.Members):])
	growth, err := tr.Start(ctx, OpScale, tr.args)
	if err != nil {
		return nil, err
	}
	return growth, stallAfter(ctx, fmt.Sprintf("one of the pods %v to be created", added), electionPatience, func(ctx context.Context) error {
		return pods.until(ctx, func(pod *corev1.Pod, _ bool) bool { return slices.Contains(added, pod.Name) })
	})
}

// shrinkAndRegrow asks for the members back the moment that their pods are gone, while the operator
// and the cluster are still releasing their claims.
func (tr *trial) shrinkAndRegrow(ctx context.Context) error {
	pods, err := watchPods(ctx, tr.Fixture)
	if err != nil {
		return err
	}
	defer pods.Stop()
	smaller := tr.args
	smaller.Members = 3
	if _, err := tr.Start(ctx, OpScale, smaller); err != nil {
		return err
	}
	if err := stallAfter(ctx, "the removed members' pods to go", 2*electionPatience, func(ctx context.Context) error {
		return pods.untilGone(ctx, tr.db.Members[smaller.Members:], func(*corev1.Pod, bool) {})
	}); err != nil {
		return err
	}
	return tr.Do(ctx, OpScale, tr.args)
}
