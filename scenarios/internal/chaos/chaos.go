// Package chaos is the built-in scenario chaos.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// The database has chaosSmall members at first, and chaosLarge once it has grown.
	small, large = 3, 5
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "chaos",
		Summary:   "Every kind of fault while clients read and write, in an order that the seed decides",
		Needs:     []string{sdk.OpCreate},
		Engines:   evidence.Engines(),
		NeedsData: true,
		Heavy:     true,
		Timeout:   20 * time.Minute,
		Run: func(ctx context.Context, t *sdk.T) error {
			return traffic.Run(ctx, t, small, func(ctx context.Context, tr *traffic.Session) { run(ctx, chaosRun{tr}) })
		},
	}.With(append([]sdk.Check{steps.MembersHealthy, checkRecovers, checkVotesRemoved, checkVolumesReleased}, check.HistoryChecks()...)...)
}

// chaosRun has the steps of the schedule.
type chaosRun struct{ *traffic.Session }

func run(ctx context.Context, tr chaosRun) {
	var survived, left []string
	for _, s := range drawSchedule(tr.Seed) {
		if s.scales() && !tr.Supports(sdk.OpScale) {
			left = append(left, s.String())
			continue
		}
		// There are fewer than the schedule expects when the profile cannot scale.
		if secondaries := len(tr.Secondaries()); s.secondary > secondaries {
			s.secondary = 1 + (s.secondary-1)%secondaries
		}
		tr.Step(s.String())
		if tr.Judge(ctx, checkRecovers, func() (observed string, _ error) {
			note, err := tr.take(ctx, s)
			if err == nil {
				observed, err = tr.Verify(ctx)
			}
			if err != nil {
				return "", fmt.Errorf("%s: %w", s, err)
			}
			return fmt.Sprintf("%s: %s%s", s, note, observed), nil
		}) {
			survived = append(survived, s.String())
		} else if !tr.Usable(ctx) {
			return
		}
	}
	// A check that was made in part is skipped, but still says what it saw.
	if len(left) > 0 {
		tr.Judge(ctx, checkRecovers, func() (string, error) {
			return "", fmt.Errorf("%w, so it left out %q; the database recovered from %q", traffic.ErrCannotScale, left, survived)
		})
		tr.Abandon(ctx, traffic.ErrCannotScale, checkVotesRemoved, checkVolumesReleased)
	}
}

// take takes one step of the schedule. The note, if there is one, begins what the check observed.
func (tr chaosRun) take(ctx context.Context, s step) (note string, err error) {
	switch {
	case !s.scales():
		return "", tr.injectFault(ctx, s)
	case s.kind == killOperator:
		return "", tr.killOperatorInMidScale(ctx)
	}
	return tr.shrinkAndRegrow(ctx, tr.Makes(checkVolumesReleased))
}

// injectFault injects one fault, keeps it until clients have met it, and heals it.
func (tr chaosRun) injectFault(ctx context.Context, s step) error {
	inject, meanwhile := tr.Faults.Pause, tr.awaitServiceAfterHang
	switch s.kind {
	case partition:
		inject, meanwhile = tr.Faults.Partition, tr.awaitServiceBeside
	case kill:
		inject, meanwhile = tr.Faults.KillContainer, tr.awaitAttempts
	case deletePod:
		inject, meanwhile = tr.Faults.DeletePod, tr.awaitAttempts
	}
	target := tr.Primary
	if !s.primary {
		target = tr.Secondaries()[s.secondary-1]
	}
	fault, err := inject(ctx, tr.DB, target)
	if err != nil {
		return err
	}
	// After a kill or a deletion, a successor may have been elected already.
	if s.primary && (s.kind == pause || s.kind == partition) {
		if err := tr.StillPrimary(); err != nil {
			return errors.Join(err, fault.Heal(ctx))
		}
	}
	return sdk.Under(ctx, func() error { return meanwhile(ctx, target) }, &traffic.Hang{Fault: fault})
}

// awaitServiceAfterHang is content with a primary that its liveness probe has restarted.
func (tr chaosRun) awaitServiceAfterHang(ctx context.Context, target sdk.Member) error {
	if target != tr.Primary {
		return tr.awaitServiceWithout(ctx, target)
	}
	if _, err := tr.AwaitSuccessor(ctx); err != nil {
		return err
	}
	return tr.awaitServed(ctx, target)
}

// awaitServiceWithout waits until the other members have given the target up, and serve clients.
func (tr chaosRun) awaitServiceWithout(ctx context.Context, target sdk.Member) (err error) {
	if target == tr.Primary {
		_, err = tr.AwaitNewPrimary(ctx)
	} else {
		err = tr.awaitMissed(ctx, target)
	}
	if err != nil {
		return err
	}
	return tr.awaitServed(ctx, target)
}

func (tr chaosRun) awaitServed(ctx context.Context, target sdk.Member) error {
	return sdk.AwaitEvent(ctx, "clients to be served without "+target.Pod, traffic.ElectionPatience, tr.Clients.AwaitConfirmed)
}

// awaitMissed waits until the primary sees that a secondary no longer follows. A fault that ended sooner would
// have tested neither the set nor its operator, which is also why running out is no stall.
func (tr chaosRun) awaitMissed(ctx context.Context, target sdk.Member) error {
	if err := tr.Server().AwaitMissed(ctx, tr.Primary, target, traffic.ElectionPatience); err != nil {
		return fmt.Errorf("the fault went unnoticed: %w", sdk.Inconclusive(err))
	}
	return nil
}

// awaitServiceBeside first shows that clients still reach the target, which is what tells a partition
// from a crash.
func (tr chaosRun) awaitServiceBeside(ctx context.Context, target sdk.Member) error {
	bounded, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	direct, err := tr.Clients.Direct(bounded, target.Host)
	if err != nil {
		return fmt.Errorf("the partition must leave clients their way in: %w", err)
	}
	direct.Close()
	// An operator that chooses the primary still reaches this one, and may rightly keep it.
	if target == tr.Primary && tr.Server().Voting() == nil {
		return errors.Join(tr.awaitMissed(ctx, tr.Secondaries()[0]), tr.Clients.AwaitAttempts(ctx))
	}
	return tr.awaitServiceWithout(ctx, target)
}

func (tr chaosRun) awaitAttempts(ctx context.Context, _ sdk.Member) error {
	return tr.Clients.AwaitAttempts(ctx)
}

// killOperatorInMidScale strikes when the fourth pod appears, and shows that the work was unfinished.
func (tr chaosRun) killOperatorInMidScale(ctx context.Context) error {
	var growth sdk.Operation
	fault, err := tr.Faults.KillOperator(ctx, func(ctx context.Context) (err error) {
		growth, err = tr.growUntilFirstPod(ctx, large)
		return err
	})
	if err != nil {
		return err
	}
	grown, err := tr.HasGrown(ctx)
	if grown {
		err = errors.New("the kill came too late: every new member had already joined")
	}
	if err := errors.Join(err, sdk.Under(ctx, func() error { return tr.Clients.AwaitAttempts(ctx) }, fault)); err != nil {
		return err
	}
	return growth.Wait(ctx)
}

func (tr chaosRun) growUntilFirstPod(ctx context.Context, members int) (sdk.Operation, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	pods, err := traffic.WatchPods(watching, tr.Fixture)
	if err != nil {
		return nil, err
	}
	growth, err := tr.StartScaling(ctx, members)
	if err != nil {
		return nil, err
	}
	return growth, sdk.AwaitEvent(ctx, "a new member's pod to be created", tr.Server().FailoverPatience(), func(ctx context.Context) error {
		return pods.Until(ctx, func(c kube.Change[*corev1.Pod]) bool {
			pod := c.Object
			return !slices.Contains(sdk.PodNames(tr.DB.Members), pod.Name) && slices.Contains(sdk.PodNames(tr.knownMembers(ctx)), pod.Name)
		})
	})
}

// knownMembers returns those that the profile names or finds now, however many they are.
func (tr chaosRun) knownMembers(ctx context.Context) []sdk.Member {
	db, err := tr.Database(ctx, tr.Args)
	if miscount, ok := errors.AsType[*sdk.Miscount](err); ok {
		return miscount.Found
	} else if err != nil {
		return nil // the pod's next change asks again
	}
	return db.Members
}
