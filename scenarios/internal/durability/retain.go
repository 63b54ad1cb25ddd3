package durability

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// retains returns why the operator cannot be held to keeping claims through an operation, or nil.
func (d *database) retains(operation string) error {
	if !d.CanDeleteVolumes() && !d.Supports(sdk.OpCreateRetained) {
		return fmt.Errorf("%w: nothing says that PVCs are kept, since the profile neither uses .DeleteVolumes nor has %q", errors.ErrUnsupported, sdk.OpCreateRetained)
	}
	return d.needs(operation)
}

func (d *database) needs(operation string) error {
	if !d.Supports(operation) {
		return fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, operation)
	}
	return nil
}

// shrink leaves one member, and makes a write that the others miss.
func (d *database) shrink(ctx context.Context) (*traffic.Resize, error) {
	if err := d.retains(sdk.OpScale); err != nil {
		return nil, err
	}
	r := &traffic.Resize{Before: d.db.Members}
	r.Volumes, r.Unlisted = traffic.VolumesOf(ctx, d.Fixture, r.Before)
	err := d.scale(ctx, 1)
	if err == nil {
		err = r.AwaitRemoved(ctx, d.Fixture, d.args)
	}
	if err == nil {
		_, err = d.verify(ctx)
	}
	return r, err
}

func (d *database) scale(ctx context.Context, members int) error {
	d.sound, d.args.Members = false, members
	return d.Do(ctx, sdk.OpScale, d.args)
}

func (d *database) testShrinkKept(ctx context.Context, shrink *traffic.Resize) {
	d.Judge(ctx, checkShrinkKeeps, func() (string, error) {
		if shrink.Unlisted != nil {
			return "", shrink.Unlisted
		}
		return judgeClaims(ctx, d.Client(), shrink.Volumes)
	})
}

func (d *database) testRegrow(ctx context.Context) {
	d.Judge(ctx, checkRegrows, func() (string, error) {
		if err := d.scale(ctx, d.size); err != nil {
			return "", err
		}
		return d.verify(ctx)
	})
}

func (d *database) testDelete(ctx context.Context) {
	d.Step("delete the database")
	secrets, uncopied := d.copySecrets(ctx)
	var deleted, lost bool
	d.Judge(ctx, checkDeleteKeeps, func() (observed string, err error) {
		volumes, err := traffic.VolumesOf(ctx, d.Fixture, d.db.Members)
		if err == nil {
			err = d.delete(ctx)
		}
		if deleted = err == nil; deleted {
			observed, err = judgeClaimsForAWhile(ctx, d.Client(), volumes)
			lost = sdk.IsViolation(err)
		}
		return observed, err
	})

	d.Step("create it again on the retained data")
	d.Judge(ctx, checkDataAgain, func() (string, error) {
		switch lacking := d.needs(sdk.OpCreateRetained); {
		case lacking != nil:
			return "", lacking
		case !deleted || lost:
			return "", notAfter("delete", nil)
		case uncopied != nil:
			return "", uncopied
		}
		return d.createRetained(ctx, secrets)
	})
}

func (d *database) createRetained(ctx context.Context, secrets []corev1.Secret) (string, error) {
	if err := restoreSecrets(ctx, d.Client(), secrets); err != nil {
		return "", err
	}
	d.args.Params = map[string]string{"previousUID": string(d.db.Resource.UID)}
	if err := d.Do(ctx, sdk.OpCreateRetained, d.args); err != nil {
		return "", fmt.Errorf("the retained data cannot be used: %w", err)
	}
	return d.verify(ctx)
}

func (d *database) delete(ctx context.Context) error {
	if err := d.Do(ctx, sdk.OpDelete, d.args); err != nil {
		return err
	}
	return sdk.Await(ctx, "the members' pods to go", returnPatience, func(ctx context.Context) error {
		return traffic.NoPodsOf(ctx, d.Client(), d.Namespace(), d.db.Members)
	})
}

func (d *database) copySecrets(ctx context.Context) ([]corev1.Secret, error) {
	secrets := make([]corev1.Secret, len(d.db.DataSecrets))
	for i, name := range d.db.DataSecrets {
		if err := d.Client().Get(ctx, client.ObjectKey{Namespace: d.Namespace(), Name: name}, &secrets[i]); err != nil {
			return nil, fmt.Errorf("database.dataSecrets: %w", err)
		}
	}
	return secrets, nil
}

// restoreSecrets puts back, without their owners, the Secrets that went with the database.
func restoreSecrets(ctx context.Context, c client.Client, secrets []corev1.Secret) error {
	for _, old := range secrets {
		if err := sdk.Await(ctx, "Secret "+old.Name+" to be put back", sdk.Patience, func(ctx context.Context) error {
			now := &corev1.Secret{}
			if err := c.Get(ctx, client.ObjectKeyFromObject(&old), now); client.IgnoreNotFound(err) != nil {
				return err
			} else if err == nil {
				return stays(ctx, c, now)
			}
			return c.Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name, Labels: old.Labels, Annotations: old.Annotations},
				Type:       old.Type, Data: old.Data,
			})
		}); err != nil {
			return sdk.Inconclusive(err)
		}
	}
	return nil
}
