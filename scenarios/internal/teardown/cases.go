package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

const foreignFinalizer = "assay.internal/another-controller"

func (r *teardownRun) createAllFailing(ctx context.Context) {
	r.held.Err = r.setHeldStore(ctx, true)
	r.retrying.Err = r.Do(ctx, sdk.OpObstruct, sdk.Args{})
	if r.resumed.Err = r.retrying.Err; !r.Supports(sdk.OpUnobstruct) {
		r.resumed.Err = fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, sdk.OpUnobstruct)
	}
	var waits []func() (bool, error)
	for db, operation := range map[*tenant.DB]string{
		r.failed: sdk.OpCreateFailing, r.down: sdk.OpCreateFailing, r.held: sdk.OpCreateFailing, r.retrying: sdk.OpCreateRetrying, r.resumed: sdk.OpCreateRetrying,
	} {
		waits = append(waits, steps.InBackground(func() (bool, error) { return true, db.Then(func() error { return db.CreateFailing(ctx, operation) }) }))
	}
	for _, wait := range waits {
		_, _ = wait() // each case keeps its own error
	}
}

func removeFailed(ctx context.Context, db *tenant.DB) (string, error) {
	if db.Err != nil {
		return "", db.Err
	}
	keys, err := db.Keys(ctx)
	if err != nil || len(keys) == 0 {
		return "", errors.Join(errors.New("the bucket held nothing of the database's when it was to be deleted"), err)
	}
	return fmt.Sprintf("the resource is gone, and so is %v", keys), db.Remove(ctx)
}

func (r *teardownRun) failCleanup(ctx context.Context) error {
	if err := r.setHeldStore(ctx, false); err != nil {
		return err
	}
	if err := r.Do(ctx, sdk.OpDeleteFailing, r.held.Args); err != nil {
		return err
	}
	return r.judgeHeld(ctx, "before the restart")
}

// judgeHeld reads the resource first: if it is gone and its objects are then still there, they were left.
func (r *teardownRun) judgeHeld(ctx context.Context, when string) error {
	resource, err := r.held.Resource(ctx)
	keys, listErr := r.held.Keys(ctx)
	switch {
	case err != nil || listErr != nil:
		return errors.Join(err, listErr)
	case len(keys) == 0:
		return errors.New("the clean-up did not fail: the operator emptied the prefix although its store had a wrong key")
	case resource == nil:
		return sdk.Violation("%s the operator let the resource go, although it could not delete %v", when, keys)
	case resource.GetDeletionTimestamp() == nil:
		return fmt.Errorf("the operation %s did not delete the resource", sdk.OpDeleteFailing)
	}
	return nil
}

// restart also makes, while the operator is down, the requests that must not be what wakes it later.
func (r *teardownRun) restart(ctx context.Context) error {
	r.stopped = true
	if err := r.StopOperator(ctx); err != nil {
		return err
	}
	r.down.Attempt(func() (err error) {
		if r.downDeletion, err = r.Start(ctx, sdk.OpDelete, r.down.Args); err != nil {
			return err
		}
		keys, err := r.down.Keys(ctx)
		if err == nil && len(keys) == 0 {
			err = errors.New("its objects were gone before the operator was back")
		}
		return err
	})
	r.resumed.Attempt(func() error { return r.askAgain(ctx) })
	// This finalizer is there first, so it must survive the operator's adding its own too.
	r.shared.Attempt(func() (err error) {
		if r.sharedCreation, err = r.shared.StartCreation(ctx, sdk.OpCreateFailing); err == nil {
			_, err = r.shared.EditFinalizers(ctx, func(have []string) []string { return append(have, foreignFinalizer) })
		}
		return err
	})
	err := r.StartOperator(ctx)
	r.stopped = err != nil
	return err
}

// askAgain gets the operation that says when the database is made. It must ask for nothing new.
func (r *teardownRun) askAgain(ctx context.Context) error {
	before, err := r.resumed.Resource(ctx)
	if err != nil {
		return err
	}
	if r.resuming, err = r.Start(ctx, sdk.OpCreate, r.resumed.Args); err != nil {
		return err
	}
	after, err := r.resumed.Resource(ctx)
	if err == nil && (before == nil || after == nil || after.GetGeneration() != before.GetGeneration()) {
		err = fmt.Errorf("%s and %s ask for different resources, so no creation is resumed", sdk.OpCreate, sdk.OpCreateRetrying)
	}
	return err
}

func (r *teardownRun) deleteShared(ctx context.Context) error {
	if err := r.shared.AwaitFailing(ctx, r.sharedCreation); err != nil {
		return err
	}
	if _, err := r.Start(ctx, sdk.OpDelete, r.shared.Args); err != nil {
		return err
	}
	return sdk.Await(ctx, "the operator to clean up and take its own finalizer off", sdk.Patience, r.onlyForeignLeft)
}

func (r *teardownRun) onlyForeignLeft(ctx context.Context) error {
	if err := r.onlyForeignFinalizer(ctx); err != nil {
		return err
	}
	return r.shared.Purged(ctx)
}

func (r *teardownRun) onlyForeignFinalizer(ctx context.Context) error {
	switch resource, err := r.shared.Resource(ctx); {
	case err != nil:
		return err
	case resource == nil || !slices.Contains(resource.GetFinalizers(), foreignFinalizer):
		return sdk.Violation("the finalizer %s was taken off, and not by its owner", foreignFinalizer)
	case len(resource.GetFinalizers()) > 1:
		return fmt.Errorf("the finalizers are %v", resource.GetFinalizers())
	}
	return nil
}

// releaseShared looks again some steps later, when the operator has had more passes at the resource.
func (r *teardownRun) releaseShared(ctx context.Context) (string, error) {
	err := r.shared.Then(func() error { return r.onlyForeignLeft(ctx) })
	return "its objects left the bucket, and " + foreignFinalizer + " alone stayed on the resource", errors.Join(err, r.dropForeignFinalizer(ctx))
}

func (r *teardownRun) dropForeignFinalizer(ctx context.Context) error {
	_, err := r.shared.EditFinalizers(ctx, func(have []string) []string {
		return slices.DeleteFunc(have, func(f string) bool { return f == foreignFinalizer })
	})
	return err
}

// mendCleanup comes after the new operator has finished other deletions, and so has had its chance to let go of this one.
func (r *teardownRun) mendCleanup(ctx context.Context) (string, error) {
	var deletion sdk.Operation
	r.held.Attempt(func() (err error) {
		if !r.Passed(checkOperatorDown.ID) && r.shared.Err != nil {
			return errors.New("the operator was not seen at work after its restart")
		}
		if err := r.judgeHeld(ctx, "after the restart"); err != nil {
			return err
		}
		// The resource is being deleted already, so neither request changes it.
		if err := r.Do(ctx, sdk.OpDeleteFailing, r.held.Args); err != nil {
			return err
		}
		deletion, err = r.Start(ctx, sdk.OpDelete, r.held.Args)
		return err
	})
	if err := errors.Join(r.held.Err, r.setHeldStore(ctx, true)); err != nil {
		return "", err
	}
	return "with a wrong key the resource stayed and said why, before and after the restart; with the right one it went, and its objects too",
		r.held.AwaitRemoved(ctx, deletion)
}

func (r *teardownRun) unobstruct(ctx context.Context) error {
	obstacle, err := r.Fetch(ctx, sdk.OpObstruct, sdk.Args{})
	if obstacle != nil {
		return r.Do(ctx, sdk.OpUnobstruct, sdk.Args{})
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (r *teardownRun) resume(ctx context.Context) (string, error) {
	return "the database that was failing at the restart came up unasked, and confirmed a write", r.resumed.Then(func() error {
		var pods corev1.PodList
		if err := r.Client().List(ctx, &pods, client.InNamespace(r.Namespace())); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if pod.Labels[kube.LabelRole] == "" && pod.Status.Phase == corev1.PodRunning {
				return fmt.Errorf("the obstacle did not hold until after the restart: the pod %s runs", pod.Name)
			}
		}
		if err := r.Do(ctx, sdk.OpUnobstruct, sdk.Args{}); err != nil {
			return err
		}
		if err := r.resuming.Wait(ctx); err != nil {
			return err
		}
		return r.Write(ctx, r.resumed.Args)
	})
}
