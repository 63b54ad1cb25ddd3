package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// memberVolume is a claim of a member's pod, and the volume bound to it.
type memberVolume struct {
	pod    string
	claim  *corev1.PersistentVolumeClaim
	volume *corev1.PersistentVolume
}

func volumesOf(ctx context.Context, f Fixture, members []Member) ([]memberVolume, error) {
	var found []memberVolume
	for _, m := range members {
		pod := &corev1.Pod{}
		if err := f.Client().Get(ctx, client.ObjectKey{Namespace: f.Namespace(), Name: m.Pod}, pod); err != nil {
			return nil, err
		}
		for _, mount := range pod.Spec.Volumes {
			if mount.PersistentVolumeClaim == nil {
				continue
			}
			v := memberVolume{m.Pod, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}}
			if err := f.Client().Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: mount.PersistentVolumeClaim.ClaimName}, v.claim); err != nil {
				return nil, err
			}
			if err := f.Client().Get(ctx, client.ObjectKey{Name: v.claim.Spec.VolumeName}, v.volume); err != nil {
				return nil, err
			}
			found = append(found, v)
		}
	}
	return found, nil
}

const expectReleased = "under the policy Delete, the removed members' claims and volumes go, and the others stay"

func checkVolumesReleased(ctx context.Context, tr *trial, shrink *resize) {
	tr.Check(ctx, "scale.volumes-released", expectReleased, func() (observed string, err error) {
		removed, err := tr.removedVolumes(shrink)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("%d claims of removed members are gone, and %d others keep their UIDs", len(removed), len(shrink.volumes)-len(removed)),
			shrink.awaitReleased(ctx, tr.Client())
	})
}

// removedVolumes returns the volumes that a shrink must release, or why it cannot be held to that.
func (tr *trial) removedVolumes(shrink *resize) ([]memberVolume, error) {
	switch {
	case !tr.Supports(OpScale):
		return nil, errCannotScale
	case !tr.CanDeleteVolumes():
		return nil, fmt.Errorf("the profile's resource has no policy that deletes volumes: %w", errors.ErrUnsupported)
	case shrink.unlisted != nil:
		return nil, shrink.unlisted
	case shrink.after == nil:
		return nil, errors.New("the removed members' pods were not seen to go")
	}
	gone := podNames(shrink.removed())
	removed := slices.DeleteFunc(slices.Clone(shrink.volumes), func(v memberVolume) bool { return !slices.Contains(gone, v.pod) })
	if len(removed) == 0 {
		return nil, errors.New("the removed members had no claims")
	}
	return removed, nil
}

func (r *resize) awaitReleased(ctx context.Context, c client.Reader) error {
	return Await(ctx, "the removed members' volumes to go", electionPatience, func(ctx context.Context) error {
		return judgeVolumes(ctx, c, r.volumes, podNames(without(r.before, r.removed())))
	})
}

// judgeVolumes returns a Violation when a staying member's claim was touched, and another error while
// a removed member's is still there. Whether a volume goes with its claim is its class's choice.
func judgeVolumes(ctx context.Context, c client.Reader, before []memberVolume, staying []string) error {
	var pending []error
	for _, v := range before {
		claim := &corev1.PersistentVolumeClaim{}
		there, err := stillThere(ctx, c, v.claim, claim)
		switch stays := slices.Contains(staying, v.pod); {
		case err != nil:
			return err
		case stays && (!there || claim.DeletionTimestamp != nil):
			return Violation("claim %s of %s, which stays, was deleted", v.claim.Name, v.pod)
		case !stays && there:
			pending = append(pending, fmt.Errorf("claim %s is still there", v.claim.Name))
		case !stays && v.volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
			if there, err = stillThere(ctx, c, v.volume, &corev1.PersistentVolume{}); there {
				err = fmt.Errorf("volume %s of claim %s is still there", v.volume.Name, v.claim.Name)
			}
			pending = append(pending, err)
		}
	}
	return errors.Join(pending...)
}

// stillThere reads an object again into now, and reports whether it is the same one.
func stillThere(ctx context.Context, c client.Reader, before, now client.Object) (bool, error) {
	err := c.Get(ctx, client.ObjectKeyFromObject(before), now)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && now.GetUID() == before.GetUID(), err
}
