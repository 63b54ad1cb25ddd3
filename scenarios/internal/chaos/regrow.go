package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// shrinkAndRegrow asks for the members back as soon as they are gone. Where the operator deletes their
// PVCs, the last is kept terminating until then, which left alone would last only milliseconds. With
// judged, the shrink is held to the rule about PVCs.
func (tr chaosRun) shrinkAndRegrow(ctx context.Context, judged bool) (note string, err error) {
	if len(tr.DB.Members) != large {
		return "", fmt.Errorf("the database never grew to %d members", large)
	}
	r := tr.BeginResize(ctx)
	held, release, err := tr.holdLastClaim(ctx, r)
	if err != nil {
		return "", err
	}
	err = tr.shrink(ctx, r)
	var kept error
	if err == nil && held != nil {
		if judged {
			kept = tr.awaitClaimsDeleted(ctx, r, held)
		}
		note = tr.awaitTerminating(ctx, held)
	}
	// The members are asked for again whatever happened, so that the schedule can go on.
	growth, regrowErr := tr.Start(ctx, sdk.OpScale, tr.Args)
	if regrowErr == nil && held != nil {
		// An operator need not report that it has seen a request, and then the wait only gives it time to.
		_ = sdk.Await(ctx, "the operator to see the request", sdk.Patience/3, tr.requestSeen)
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
func (tr chaosRun) holdLastClaim(ctx context.Context, r *traffic.Resize) (claim *corev1.PersistentVolumeClaim, release func(context.Context) error, err error) {
	last := r.Before[len(r.Before)-1]
	i := slices.IndexFunc(r.Volumes, func(v traffic.MemberVolume) bool { return v.Pod == last.Pod })
	if !tr.CanDeleteVolumes() || i < 0 {
		return nil, func(context.Context) error { return nil }, r.Unlisted
	}
	release, err = tr.Faults.HoldClaim(ctx, last, r.Volumes[i].Claim.Name)
	return r.Volumes[i].Claim, release, err
}

// shrink returns once the removed members' pods are gone, and does not wait for the operator's word.
func (tr chaosRun) shrink(ctx context.Context, r *traffic.Resize) error {
	smaller := tr.Args
	smaller.Members = small
	run := func() error {
		if _, err := tr.Start(ctx, sdk.OpScale, smaller); err != nil {
			return err
		}
		return r.AwaitRemoved(ctx, tr.Fixture, smaller)
	}
	if !tr.Makes(checkVotesRemoved) {
		return run()
	}
	votes, unwatched := traffic.WatchVotes(ctx, tr.Fixture, tr.DB)
	err := run()
	tr.Judge(ctx, checkVotesRemoved, func() (string, error) {
		if unwatched != nil {
			return "", unwatched
		}
		defer votes.Close()
		staying := r.Staying(votes)
		observed, verdict := votes.Judge(traffic.Without(r.Before, staying), staying)
		if verdict == nil && (err != nil || len(traffic.Without(r.Removed(), votes.Undisturbed())) != len(r.Removed())) {
			verdict = errors.New("the removed members' pods were not all seen to go")
		}
		return observed, verdict
	})
	return err
}

// awaitClaimsDeleted comes before the members are asked for again, after which a claim may rightly be kept.
func (tr chaosRun) awaitClaimsDeleted(ctx context.Context, r *traffic.Resize, held *corev1.PersistentVolumeClaim) error {
	removed, err := tr.RemovedVolumes(r)
	if err != nil {
		return err
	}
	err = sdk.Await(ctx, "the removed members' PVCs to be deleted", traffic.ElectionPatience, func(ctx context.Context) error {
		var errs []error
		for _, v := range removed {
			now := &corev1.PersistentVolumeClaim{}
			there, err := traffic.StillThere(ctx, tr.Client(), v.Claim, now)
			if there && now.DeletionTimestamp == nil {
				err = fmt.Errorf("PVC %s is still there, and is not being deleted", now.Name)
			}
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
	if err != nil && terminating(ctx, tr.Client(), held) == nil {
		return fmt.Errorf("%w; the operator may have been waiting for %s, which the harness held", sdk.Inconclusive(err), held.Name)
	}
	return err
}

// checkRegrownClaims is given why the removed members' PVCs were not deleted after the shrink, or nil.
func (tr chaosRun) checkRegrownClaims(ctx context.Context, r *traffic.Resize, kept error) {
	tr.Judge(ctx, checkVolumesReleased, func() (string, error) {
		removed, err := tr.RemovedVolumes(r)
		if err != nil {
			return "", err
		}
		if kept == nil {
			kept = r.AwaitReleased(ctx, tr.Client())
		} else if harm := traffic.JudgeVolumes(ctx, tr.Client(), r.Volumes, sdk.PodNames(r.After)); sdk.IsViolation(harm) {
			kept = errors.Join(harm, kept)
		}
		return fmt.Sprintf("%d PVCs of removed members were deleted before the regrowth and are gone, and %d others keep their UIDs",
			len(removed), len(r.Volumes)-len(removed)), kept
	})
}

// awaitTerminating returns a note on whether the regrowth meets a claim that is on its way out.
func (tr chaosRun) awaitTerminating(ctx context.Context, claim *corev1.PersistentVolumeClaim) string {
	if err := sdk.Await(ctx, "PVC "+claim.Name+" to be deleted", sdk.Patience/2, func(ctx context.Context) error {
		return terminating(ctx, tr.Client(), claim)
	}); err != nil {
		return fmt.Sprintf("no PVC was terminating (%v); ", err)
	}
	return "PVC " + claim.Name + " was terminating when its member was asked for again; "
}

func terminating(ctx context.Context, c client.Reader, claim *corev1.PersistentVolumeClaim) error {
	now := &corev1.PersistentVolumeClaim{}
	switch there, err := traffic.StillThere(ctx, c, claim, now); {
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
func (tr chaosRun) requestSeen(ctx context.Context) error {
	ref, resource := tr.DB.Resource, &unstructured.Unstructured{}
	resource.SetGroupVersionKind(ref.GroupVersionKind())
	if err := tr.Client().Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, resource); err != nil {
		return err
	}
	if seen, _, _ := unstructured.NestedInt64(resource.Object, "status", "observedGeneration"); seen != resource.GetGeneration() {
		return fmt.Errorf("it has seen generation %d of %d", seen, resource.GetGeneration())
	}
	return nil
}
