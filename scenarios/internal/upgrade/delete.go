package upgrade

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// blameResource fails a change that the candidate's CRDs refuse for the old resource. They have accepted the same values for a new one.
func blameResource(err error) error {
	if apierrors.IsInvalid(err) {
		return sdk.Violation("the resource that was made under the previous release can no longer be changed: %w", err)
	}
	return err
}

func (u *upgradeRun) remove(ctx context.Context) (string, error) {
	if err := u.lacks(sdk.OpDelete); err != nil {
		return "", err
	}
	observed := "the database and its pods are gone"
	if u.binding.missing == nil && u.Supports(sdk.OpUnbind) {
		if err := u.Do(ctx, sdk.OpUnbind, app.Args(u.Args, bindingName)); err != nil {
			return "", err
		}
		observed = "the binding, " + observed
	}
	if err := u.Do(ctx, sdk.OpDelete, u.Args); err != nil {
		return "", err
	}
	if err := sdk.Await(ctx, "the members' pods to go", 2*u.Server().FailoverPatience(), func(ctx context.Context) error {
		return traffic.NoPodsOf(ctx, u.Client(), u.Namespace(), slices.Concat(u.made.Before, u.DB.Members))
	}); err != nil || !u.CanDeleteVolumes() {
		return observed, err
	}
	if u.made.Unlisted != nil {
		return "", u.made.Unlisted
	}
	return fmt.Sprintf("%s, and so are the %d PVCs from before the upgrade", observed, len(u.made.Volumes)),
		sdk.Await(ctx, "the PVCs from before the upgrade to go", traffic.ElectionPatience, func(ctx context.Context) error {
			return traffic.JudgeVolumes(ctx, u.Client(), u.made.Volumes, nil)
		})
}
