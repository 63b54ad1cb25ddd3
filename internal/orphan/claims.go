package orphan

import (
	"context"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/shared/backupstore"
)

const instanceLabel = "app.kubernetes.io/instance"

// claimName is that of a member's claim. A copy that someone made under another name keeps the labels.
var claimName = regexp.MustCompile(`^data-(.+)-[0-6]$`)

func claims(ctx context.Context, s *Scope) ([]Item, error) {
	var items []Item
	if err := each(ctx, s.Client, claimKind, s.Namespaces, func(claim *corev1.PersistentVolumeClaim) error {
		if claim.Labels[ownerLabel] != "" {
			items = append(items, s.claimItem(claim))
		}
		return nil
	}, client.MatchingLabels{"app.kubernetes.io/managed-by": "assay-operator"}); err != nil {
		return nil, err
	}
	return s.ownerless(ctx, items)
}

func (s *Scope) claimItem(claim *corev1.PersistentVolumeClaim) Item {
	r, owner := refOf(&claim.ObjectMeta), s.owner(claim.Namespace, claim.Labels[instanceLabel], claim.Labels[ownerLabel])
	item := Item{ID: r.id(KindClaim), Kind: KindClaim, State: Retained, Owner: owner, Bytes: claim.Status.Capacity.Storage().Value(), Since: r.created}
	if claim.Spec.VolumeName != "" {
		item.Note = "volume " + claim.Spec.VolumeName
	}
	if name := claimName.FindStringSubmatch(claim.Name); name == nil || name[1] != owner.Name {
		item.State, item.Note = Unmarked, "it has the labels of a member's claim, but not the name"
		return item
	}
	if claim.Annotations[policyAnnotation] == backupstore.PolicyDelete {
		item.State = Orphaned
	}
	item.Remove = func(ctx context.Context, _ time.Duration) error {
		if err := s.confirmUnmounted(ctx, r); err != nil {
			return err
		}
		if err := s.confirmGone(ctx, KindClaim, owner); err != nil {
			return err
		}
		return s.remove(ctx, claimKind, r)
	}
	return item
}

// confirmUnmounted does not leave it to Kubernetes, which would only put the delete off until the pod ends.
func (s *Scope) confirmUnmounted(ctx context.Context, claim ref) error {
	return each(ctx, s.Client, podKind, []string{claim.namespace}, func(pod *corev1.Pod) error {
		for _, v := range pod.Spec.Volumes {
			if v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.name {
				return kept("the pod %s mounts it", pod.Name)
			}
		}
		return nil
	})
}

// provisionerGrace is how long a provisioner may take to delete a volume that was released.
const provisionerGrace = 10 * time.Minute

// volumes are never reclaimed. Only its claim's name says that one was a member's, and to delete
// the object would leave its disk with nothing to track it.
func volumes(ctx context.Context, s *Scope) (items []Item, err error) {
	err = each(ctx, s.Client, volumeKind, nil, func(v *corev1.PersistentVolume) error {
		claim, phase := v.Spec.ClaimRef, v.Status.Phase
		if claim == nil || !s.covers(claim.Namespace) || !claimName.MatchString(claim.Name) || phase != corev1.VolumeReleased && phase != corev1.VolumeFailed {
			return nil
		}
		item := Item{
			ID: "volume/" + v.Name, Kind: KindVolume, State: Retained, Bytes: v.Spec.Capacity.Storage().Value(), Since: v.CreationTimestamp.Time,
			Owner: s.owner(claim.Namespace, claimName.FindStringSubmatch(claim.Name)[1], ""),
			Note:  fmt.Sprintf("%s, and its claim %s is gone; it has no marker, so remove it by hand", phase, claim.Name),
		}
		if v.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
			if released := v.Status.LastPhaseTransitionTime; phase == corev1.VolumeReleased && released != nil && time.Since(released.Time) < provisionerGrace {
				return nil
			}
			item.State = Orphaned
		}
		items = append(items, item)
		return nil
	})
	return items, err
}
