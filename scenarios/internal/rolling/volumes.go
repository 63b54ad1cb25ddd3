package rolling

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

const gibibyte = 1 << 30

func (r run) growVolumes(ctx context.Context) bool {
	if r.lacks(ctx, sdk.OpGrowVolumes, checkGrown) {
		return true
	}
	var classes storagev1.StorageClassList
	var size *resource.Quantity
	before := r.BeginResize(ctx)
	err := errors.Join(before.Unlisted, r.Client().List(ctx, &classes))
	if err == nil {
		size, err = largerSize(before.Volumes, classes.Items)
	}
	if err != nil {
		r.Abandon(ctx, err, checkGrown)
		return true
	}
	return r.oneAtATime(ctx, "the volumes' growth", checkGrown, func() (string, error) {
		r.Args = with(r.Args, "size", size.String())
		if err := r.Do(ctx, sdk.OpGrowVolumes, r.Args); err != nil {
			return "", err
		}
		if err := r.await(ctx, "every member's volume to have "+size.String(), func(ctx context.Context, _ []*corev1.Pod) error {
			now := r.BeginResize(ctx)
			if now.Unlisted != nil {
				return now.Unlisted
			}
			return judgeCapacity(r.DB.Members, now.Volumes, *size)
		}); err != nil {
			return "", err
		}
		observed, err := r.Verify(ctx)
		return fmt.Sprintf("every member's PVC reports %s; %s", size, observed), err
	})
}

// largerSize returns the next whole GiB above the largest volume, if the volumes can grow.
func largerSize(volumes []traffic.MemberVolume, classes []storagev1.StorageClass) (*resource.Quantity, error) {
	if len(volumes) == 0 {
		return nil, errors.New("the members have no PVCs")
	}
	var most int64
	for _, v := range volumes {
		name := v.Claim.Spec.StorageClassName
		if !slices.ContainsFunc(classes, func(c storagev1.StorageClass) bool {
			return name != nil && c.Name == *name && c.AllowVolumeExpansion != nil && *c.AllowVolumeExpansion
		}) {
			return nil, fmt.Errorf("%w: the storage class of PVC %s does not allow expansion", errors.ErrUnsupported, v.Claim.Name)
		}
		most = max(most, v.Claim.Status.Capacity.Storage().Value())
	}
	return resource.NewQuantity((most/gibibyte+1)*gibibyte, resource.BinarySI), nil
}

// judgeCapacity is content with one volume of each member, since another may be for its logs.
func judgeCapacity(of []sdk.Member, volumes []traffic.MemberVolume, size resource.Quantity) error {
	for _, m := range of {
		if !slices.ContainsFunc(volumes, func(v traffic.MemberVolume) bool {
			return v.Pod == m.Pod && v.Claim.Status.Capacity.Storage().Cmp(size) >= 0
		}) {
			return fmt.Errorf("the operator is done, but no PVC of %s has that capacity", m.Pod)
		}
	}
	return nil
}
