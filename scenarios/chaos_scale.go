package scenarios

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// killOperatorInMidScale strikes when the fourth pod appears, and shows that the work was unfinished.
func (tr *trial) killOperatorInMidScale(ctx context.Context) error {
	var growth Operation
	fault, err := tr.faults.KillOperator(ctx, func(ctx context.Context) (err error) {
		growth, err = tr.growUntilFirstPod(ctx, chaosLarge)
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
	growth, err := tr.startScaling(ctx, members)
	if err != nil {
		return nil, err
	}
	return growth, stallAfter(ctx, "a new member's pod to be created", electionPatience, func(ctx context.Context) error {
		return pods.until(ctx, func(pod *corev1.Pod, _ bool) bool {
			return !slices.Contains(podNames(tr.db.Members), pod.Name) && slices.Contains(podNames(tr.knownMembers(ctx)), pod.Name)
		})
	})
}

// knownMembers returns those that the profile names or finds now, however many they are.
func (tr *trial) knownMembers(ctx context.Context) []Member {
	db, err := tr.Database(ctx, tr.args)
	if miscount, ok := errors.AsType[*Miscount](err); ok {
		return miscount.Found
	} else if err != nil {
		return nil // the pod's next change asks again
	}
	return db.Members
}
