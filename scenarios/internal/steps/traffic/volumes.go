package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/sdk"
)

// MemberVolume is a claim of a member's pod, and the volume bound to it.
type MemberVolume struct {
	Pod    string
	Claim  *corev1.PersistentVolumeClaim
	volume *corev1.PersistentVolume
}

// VolumesOf returns the claims that the members' pods name.
func VolumesOf(ctx context.Context, f sdk.Fixture, members []sdk.Member) ([]MemberVolume, error) {
	var found []MemberVolume
	for _, m := range members {
		pod := &corev1.Pod{}
		if err := f.Client().Get(ctx, client.ObjectKey{Namespace: f.Namespace(), Name: m.Pod}, pod); err != nil {
			return nil, err
		}
		for _, mount := range pod.Spec.Volumes {
			if mount.PersistentVolumeClaim == nil {
				continue
			}
			v := MemberVolume{m.Pod, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}}
			if err := f.Client().Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: mount.PersistentVolumeClaim.ClaimName}, v.Claim); err != nil {
				return nil, err
			}
			if err := f.Client().Get(ctx, client.ObjectKey{Name: v.Claim.Spec.VolumeName}, v.volume); err != nil {
				return nil, err
			}
			found = append(found, v)
		}
	}
	return found, nil
}

// RemovedVolumes returns the volumes that a shrink must release, or why it cannot be held to that.
func (tr *Session) RemovedVolumes(shrink *Resize) ([]MemberVolume, error) {
	switch {
	case !tr.Supports(sdk.OpScale):
		return nil, ErrCannotScale
	case !tr.CanDeleteVolumes():
		return nil, fmt.Errorf("the profile's resource has no policy that deletes volumes: %w", errors.ErrUnsupported)
	case shrink.Unlisted != nil:
		return nil, shrink.Unlisted
	case shrink.After == nil:
		return nil, errors.New("the removed members' pods were not seen to go")
	}
	gone := sdk.PodNames(shrink.Removed())
	removed := slices.DeleteFunc(slices.Clone(shrink.Volumes), func(v MemberVolume) bool { return !slices.Contains(gone, v.Pod) })
	if len(removed) == 0 {
		return nil, errors.New("the removed members had no PVCs")
	}
	return removed, nil
}

// AwaitReleased waits until the removed members' volumes are gone.
func (r *Resize) AwaitReleased(ctx context.Context, c client.Reader) error {
	return sdk.Await(ctx, "the removed members' volumes to go", ElectionPatience, func(ctx context.Context) error {
		return JudgeVolumes(ctx, c, r.Volumes, sdk.PodNames(Without(r.Before, r.Removed())))
	})
}

// JudgeVolumes returns a Violation when a staying member's claim was touched, and another error while
// a removed member's is still there. Whether a volume goes with its claim is its class's choice.
func JudgeVolumes(ctx context.Context, c client.Reader, before []MemberVolume, staying []string) error {
	var pending []error
	for _, v := range before {
		claim := &corev1.PersistentVolumeClaim{}
		there, err := StillThere(ctx, c, v.Claim, claim)
		switch stays := slices.Contains(staying, v.Pod); {
		case err != nil:
			return err
		case stays && (!there || claim.DeletionTimestamp != nil):
			return sdk.Violation("PVC %s of %s, which stays, was deleted", v.Claim.Name, v.Pod)
		case !stays && there:
			pending = append(pending, fmt.Errorf("PVC %s is still there", v.Claim.Name))
		case !stays && v.volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
			if there, err = StillThere(ctx, c, v.volume, &corev1.PersistentVolume{}); there {
				err = fmt.Errorf("volume %s of PVC %s is still there", v.volume.Name, v.Claim.Name)
			}
			pending = append(pending, err)
		}
	}
	return errors.Join(pending...)
}

// StillThere reads an object again into now, and reports whether it is the same one.
func StillThere(ctx context.Context, c client.Reader, before, now client.Object) (bool, error) {
	err := c.Get(ctx, client.ObjectKeyFromObject(before), now)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && now.GetUID() == before.GetUID(), err
}
