package rolling

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/assay/assay/internal/cluster/wait"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// drain acts as if all members shared one node. Draining only a real node's would pass a database
// without a disruption budget whenever that node happened to have just one.
func (r run) drain(ctx context.Context) bool {
	stop := watchMembers(ctx, r.Fixture, r.DB)
	defer stop() //nolint:errcheck // for a panic
	var excused bool
	passed := r.Judge(ctx, checkDrainCompletes, func() (string, error) {
		evictions, refusals, err := r.evictAll(ctx)
		err = judgeBlocked(err, refusals, r.Declares(declaration.EvictionNeedsCordon))
		excused = errors.Is(err, errors.ErrUnsupported)
		// They end together, since there may be too little traffic between two to judge.
		if err := errors.Join(err, sdk.Under(ctx, func() error { return r.Clients.AwaitAttempts(ctx) }, evictions...)); err != nil {
			return "", err
		}
		observed, err := r.Verify(ctx)
		return fmt.Sprintf("%d evictions were granted, after %d refusals; %s", len(evictions), refusals, observed), err
	})
	r.Judge(ctx, checkDrainMajority, func() (string, error) {
		stopped, err := stop()
		if err == nil && len(stopped) < members && !excused {
			err = fmt.Errorf("only %v were seen to stop", stopped)
		}
		return fmt.Sprintf("%v went in turn, each while the others served", stopped), err
	})
	return passed
}

// judgeBlocked excuses an operator that waits for the cordon, which Assay never makes.
func judgeBlocked(ended error, refusals int, needsCordon bool) error {
	switch {
	case refusals == 0 || !errors.As(ended, new(*sdk.Stall)):
		return ended
	case needsCordon:
		return fmt.Errorf("%w: an eviction stayed refused, and the profile declares %s", errors.ErrUnsupported, declaration.EvictionNeedsCordon)
	}
	return fmt.Errorf("%w%s", ended, steps.UnlessDeclared(declaration.EvictionNeedsCordon))
}

// evictAll asks for all evictions at once, and again until each pod is on its way out.
func (r run) evictAll(ctx context.Context) (evictions []sdk.Fault, refusals int, err error) {
	err = r.await(ctx, "every member's eviction to be granted", func(ctx context.Context, pods []*corev1.Pod) error {
		granted, answers := make([]sdk.Fault, members), make([]error, members)
		err := r.DB.EachMember(func(i int, m sdk.Member) error {
			// An operator may refuse the eviction, and then move the member itself.
			if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == m.PodUID && !terminating(pod) }) {
				granted[i], answers[i] = r.Evict(ctx, r.DB, m)
			}
			return answers[i]
		})
		for i, answer := range answers {
			switch {
			case granted[i] != nil:
				evictions = append(evictions, granted[i])
			case blocksDrain(answer):
				refusals++
			case answer != nil && !apierrors.IsNotFound(answer) && !apierrors.IsConflict(answer):
				err = wait.Final(err)
			}
		}
		return err
	})
	return evictions, refusals, err
}

// blocksDrain knows the answer of a budget that allows nothing now, and that of two budgets for one pod.
func blocksDrain(answer error) bool {
	return apierrors.IsTooManyRequests(answer) || apierrors.IsInternalError(answer)
}
