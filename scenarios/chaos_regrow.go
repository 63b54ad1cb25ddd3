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

// shrinkAndRegrow asks for the members back as soon as they are gone. Where the operator deletes their
// claims, the last is kept terminating until then, which left alone would last only milliseconds. With
// judged, the shrink is held to the rules about votes and claims.
func (tr *trial) shrinkAndRegrow(ctx context.Context, judged bool) (note string, err error) {
	if len(tr.db.Members) != chaosLarge {
		return "", fmt.Errorf("the database never grew to %d members", chaosLarge)
	}
	r := tr.beginResize(ctx)
	held, release, err := tr.holdLastClaim(ctx, r)
	if err != nil {
		return "", err
	}
	err = tr.shrink(ctx, r, judged)
	var kept error
	if err == nil && held != nil {
		if judged {
			kept = tr.awaitClaimsDeleted(ctx, r, held)
		}
		note = tr.awaitTerminating(ctx, held)
	}
	// The members are asked for again whatever happened, so that the schedule can go on.
	growth, regrowErr := tr.Start(ctx, OpScale, tr.args)
	if regrowErr == nil && held != nil {
		// An operator need not report that it has seen a request, and then the wait only gives it time to.
		_ = Await(ctx, "the operator to see the request", patience/3, tr.requestSeen)
	}
	if regrowErr = errors.Join(regrowErr, release(ctx)); regrowErr == nil {
		regrowErr = growth.Wait(ctx)
	}
	if judged {
		tr.checkRegrownClaims(ctx, r, kept)
	}
	return note, errors.Join(err, regrowErr)
}

// holdLastClaim returns no claim where the operator would delete none.
func (tr *trial) holdLastClaim(ctx context.Context, r *resize) (claim *corev1.PersistentVolumeClaim, release func(context.Context) error, err error) {
	last := r.before[len(r.before)-1]
	i := slices.IndexFunc(r.volumes, func(v memberVolume) bool { return v.pod == last.Pod })
	if !tr.CanDeleteVolumes() || i < 0 {
		return nil, func(context.Context) error { return nil }, r.unlisted
	}
	release, err = tr.faults.HoldClaim(ctx, last, r.volumes[i].claim.Name)
	return r.volumes[i].claim, release, err
}

// shrink returns once the removed members' pods are gone, and does not wait for the operator's word.
func (tr *trial) shrink(ctx context.Context, r *resize, judged bool) error {
	smaller := tr.args
	smaller.Members = chaosSmall
	run := func() error {
		if _, err := tr.Start(ctx, OpScale, smaller); err != nil {
			return err
		}
		return r.awaitRemoved(ctx, tr.Fixture, smaller)
	}
	if !judged {
		return run()
	}
	votes, unwatched := watchVotes(ctx, tr.Fixture, tr.db)
	err := run()
	tr.Check(ctx, checkChaosVotes, "in a shrink, no removed member's pod terminates while it still has a vote", func() (string, error) {
		if unwatched != nil {
			return "", unwatched
		}
		defer votes.close(ctx)
		staying := r.staying(votes)
		observed, verdict := votes.judge(without(r.before, staying), staying)
		if verdict == nil && (err != nil || len(without(r.removed(), votes.undisturbed())) != len(r.removed())) {
			verdict = errors.New("the removed members' pods were not all seen to go")
		}
		return observed, verdict
	})
	return err
}

// awaitClaimsDeleted comes before the members are asked for again, after which a claim may rightly be kept.
func (tr *trial) awaitClaimsDeleted(ctx context.Context, r *resize, held *corev1.PersistentVolumeClaim) error {
	removed, err := tr.removedVolumes(r)
	if err != nil {
		return err
	}
	err = Await(ctx, "the removed members' claims to be deleted", electionPatience, func(ctx context.Context) error {
		var errs []error
		for _, v := range removed {
			now := &corev1.PersistentVolumeClaim{}
			there, err := stillThere(ctx, tr.Client(), v.claim, now)
			if there && now.DeletionTimestamp == nil {
				err = fmt.Errorf("claim %s is still there, and is not being deleted", now.Name)
			}
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
	if err != nil && terminating(ctx, tr.Client(), held) == nil {
		return fmt.Errorf("%w; the operator may have been waiting for %s, which the harness held", notTheSubjects(err), held.Name)
	}
	return err
}

// checkRegrownClaims is given why the removed members' claims were not deleted after the shrink, or nil.
func (tr *trial) checkRegrownClaims(ctx context.Context, r *resize, kept error) {
	tr.Check(ctx, checkChaosReleased, expectReleased, func() (string, error) {
		removed, err := tr.removedVolumes(r)
		if err != nil {
			return "", err
		}
		if kept == nil {
			kept = r.awaitReleased(ctx, tr.Client())
		} else if harm := judgeVolumes(ctx, tr.Client(), r.volumes, podNames(r.after)); isViolation(harm) {
			kept = errors.Join(harm, kept)
		}
		return fmt.Sprintf("%d claims of removed members were deleted before the regrowth and are gone, and %d others keep their UIDs",
			len(removed), len(r.volumes)-len(removed)), kept
	})
}

// awaitTerminating returns a note on whether the regrowth meets a claim that is on its way out.
func (tr *trial) awaitTerminating(ctx context.Context, claim *corev1.PersistentVolumeClaim) string {
	if err := Await(ctx, "claim "+claim.Name+" to be deleted", patience/2, func(ctx context.Context) error {
		return terminating(ctx, tr.Client(), claim)
	}); err != nil {
		return fmt.Sprintf("no claim was terminating (%v); ", err)
	}
	return "claim " + claim.Name + " was terminating when its member was asked for again; "
}

func terminating(ctx context.Context, c client.Reader, claim *corev1.PersistentVolumeClaim) error {
	now := &corev1.PersistentVolumeClaim{}
	switch there, err := stillThere(ctx, c, claim, now); {
	case err != nil:
		return err
	case !there:
		return errors.New("it is gone although a pod names it")
	case now.DeletionTimestamp == nil:
		return errors.New("it is not being deleted")
	}
	return nil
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
