package durability

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// maxOwners ends the walk up a chain of owners that is a circle.
const maxOwners = 8

// judgeClaims returns a Violation for each claim that has gone, or will go.
func judgeClaims(ctx context.Context, c client.Reader, volumes []traffic.MemberVolume) (observed string, err error) {
	if len(volumes) == 0 {
		return "", errors.New("the members had no PVCs")
	}
	var errs []error
	for _, v := range volumes {
		now, fate := &corev1.PersistentVolumeClaim{}, "was deleted"
		there, err := traffic.StillThere(ctx, c, v.Claim, now)
		if there {
			fate, err = doom(ctx, c, now, maxOwners)
		}
		if err == nil && fate != "" {
			err = sdk.Violation("data that was to be retained is lost: PVC %s of %s %s", v.Claim.Name, v.Pod, fate)
		}
		errs = append(errs, err)
	}
	return fmt.Sprintf("all %d PVCs keep their UIDs, and none is left to the garbage collector", len(volumes)), errors.Join(errs...)
}

// judgeClaimsForAWhile looks a second time, for an operator that sweeps up claims after their database has gone.
func judgeClaimsForAWhile(ctx context.Context, c client.Reader, volumes []traffic.MemberVolume) (string, error) {
	if _, err := judgeClaims(ctx, c, volumes); err != nil {
		return "", err
	}
	select {
	case <-time.After(steps.Settling):
		return judgeClaims(ctx, c, volumes)
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// doom says why an object will go, or nothing if it stays. The garbage collector may take any time,
// so this reads the owners as it does.
func doom(ctx context.Context, c client.Reader, o client.Object, depth int) (string, error) {
	if o.GetDeletionTimestamp() != nil {
		return "is being deleted", nil
	}
	if len(o.GetOwnerReferences()) == 0 || depth == 0 {
		return "", nil
	}
	var owners []string
	for _, ref := range o.GetOwnerReferences() {
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		err := c.Get(ctx, client.ObjectKey{Namespace: o.GetNamespace(), Name: ref.Name}, owner)
		if client.IgnoreNotFound(err) != nil {
			return "", err
		}
		if err == nil && owner.UID == ref.UID {
			if fate, err := doom(ctx, c, owner, depth-1); fate == "" {
				return "", err
			}
		}
		owners = append(owners, ref.Kind+" "+ref.Name)
	}
	return "will be collected as garbage, after its owner " + strings.Join(owners, " and "), nil
}

// stays returns nil for an object that is not on its way out.
func stays(ctx context.Context, c client.Reader, o client.Object) error {
	fate, err := doom(ctx, c, o, maxOwners)
	if fate != "" {
		return errors.New("it " + fate)
	}
	return err
}
