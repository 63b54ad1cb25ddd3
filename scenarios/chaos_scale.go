package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// killOperatorInMidScale strikes when the fourth pod appears, and shows that the work was unfinished.
func (tr *trial) killOperatorInMidScale(ctx context.Context) error {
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

// shrinkAndRegrow asks for the members back as soon as they are gone. Where the operator deletes their
// claims, the last is kept terminating until then, which left alone would last only milliseconds.
func (tr *trial) shrinkAndRegrow(ctx context.Context) (note string, err error) {
	last := tr.db.Members[len(tr.db.Members)-1]
	volumes, err := volumesOf(ctx, tr.Fixture, []Member{last})
	if err != nil {
		return "", err
	}
	if !tr.CanDeleteVolumes() || len(volumes) == 0 {
		if err := tr.shrinkUntilPodsGone(ctx, 3); err != nil {
			return "", err
		}
		return "", tr.Do(ctx, OpScale, tr.args)
	}

	claim := volumes[0].claim
	release, err := tr.faults.HoldClaim(ctx, last, claim.Name)
	if err != nil {
		return "", err
	}
	if err := tr.shrinkUntilPodsGone(ctx, 3); err != nil {
		return "", err
	}
	note = "claim " + claim.Name + " was terminating when its member was asked for again; "
	// Whether a claim has to go is for scale.volumes-released to say.
	if err := tr.awaitTerminating(ctx, claim); err != nil {
		note = fmt.Sprintf("no claim was terminating (%v); ", err)
	}
	growth, err := tr.Start(ctx, OpScale, tr.args)
	if err != nil {
		return "", err
	}
	// An operator need not report that it has seen a request, and then the wait only gives it time to.
	_ = Await(ctx, "the operator to see the request", patience/3, tr.requestSeen)
	if err := release(ctx); err != nil {
		return "", err
	}
	return note, growth.Wait(ctx)
}

func (tr *trial) shrinkUntilPodsGone(ctx context.Context, members int) error {
	pods, err := watchPods(ctx, tr.Fixture)
	if err != nil {
		return err
	}
	defer pods.Stop()
	smaller := tr.args
	smaller.Members = members
	if _, err := tr.Start(ctx, OpScale, smaller); err != nil {
		return err
	}
	return stallAfter(ctx, "the removed members' pods to go", 2*electionPatience, func(ctx context.Context) error {
		return pods.untilGone(ctx, tr.db.Members[members:], func(*corev1.Pod, bool) {})
	})
}

func (tr *trial) awaitTerminating(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	return Await(ctx, "claim "+claim.Name+" to be deleted", patience/2, func(ctx context.Context) error {
		now := &corev1.PersistentVolumeClaim{}
		switch there, err := stillThere(ctx, tr.Client(), claim, now); {
		case err != nil:
			return err
		case !there:
			return errors.New("it is gone although a pod names it")
		case now.DeletionTimestamp == nil:
			return errors.New("it is not being deleted")
		}
		return nil
	})
}

// requestSeen returns nil when the resource's status is about its present spec.
func (tr *trial) requestSeen(ctx context.Context) error {
	ref, resource := tr.db.Resource, &unstructured.Unstructured{}
	resource.SetGroupVersionKind(ref.GroupVersionKind())
	if err := tr.Client().Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, resource); err != nil {
		return err
	}
	if seen, _, _ := unstructured.NestedInt64(resource.Object, "status", "observedGeneration"); seen != resource.GetGeneration() {
		return fmt.Errorf("it has seen generation %d of %d", seen, resource.GetGeneration())
	}
	return nil
}
