package chaos

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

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
	config, err := traffic.ConfigOf(ctx, tr.DB, tr.Primary)
	if err == nil && len(config.Voters()) >= tr.Args.Members {
		err = errors.New("the kill came too late: every member already had a vote")
	}
	if err := errors.Join(err, sdk.Under(ctx, func() error { return tr.Clients.AwaitAttempts(ctx) }, fault)); err != nil {
		return err
	}
	return growth.Wait(ctx)
}

func (tr chaosRun) growUntilFirstPod(ctx context.Context, members int) (sdk.Operation, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	pods, err := kube.Follow[*corev1.Pod](watching, tr.Client(), &corev1.PodList{}, client.InNamespace(tr.Namespace()))
	if err != nil {
		return nil, err
	}
	growth, err := tr.StartScaling(ctx, members)
	if err != nil {
		return nil, err
	}
	return growth, sdk.AwaitEvent(ctx, "a new member's pod to be created", traffic.ElectionPatience, func(ctx context.Context) error {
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
