package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const foreignFinalizer = "assay.internal/another-controller"

func (r *teardownRun) halfMakeAll(ctx context.Context) {
	r.held.err = r.setHeldStore(ctx, true)
	r.retrying.err = r.Do(ctx, OpObstruct, Args{})
	if r.resumed.err = r.retrying.err; !r.Supports(OpUnobstruct) {
		r.resumed.err = fmt.Errorf("%w: the profile has no %q", errors.ErrUnsupported, OpUnobstruct)
	}
	var waits []func() (bool, error)
	for h, operation := range map[*holding]string{
		r.failed: OpCreateFailing, r.down: OpCreateFailing, r.held: OpCreateFailing, r.retrying: OpCreateRetrying, r.resumed: OpCreateRetrying,
	} {
		waits = append(waits, inBackground(func() (bool, error) { return true, h.then(func() error { return h.halfMake(ctx, operation) }) }))
	}
	for _, wait := range waits {
		_, _ = wait() // each case keeps its own error
	}
}

func (h *holding) removeHalfMade(ctx context.Context) (string, error) {
	if h.err != nil {
		return "", h.err
	}
	keys, err := h.keys(ctx)
	if err != nil || len(keys) == 0 {
		return "", errors.Join(errors.New("the bucket held nothing of the database's when it was to be deleted"), err)
	}
	return fmt.Sprintf("the resource is gone, and so is %v", keys), h.remove(ctx)
}

func (r *teardownRun) failCleanup(ctx context.Context) error {
	if err := r.setHeldStore(ctx, false); err != nil {
		return err
	}
	if err := r.Do(ctx, OpDeleteFailing, r.held.args); err != nil {
		return err
	}
	return r.judgeHeld(ctx, "before the restart")
}

// judgeHeld reads the resource first: if it is gone and its objects are then still there, they were left.
func (r *teardownRun) judgeHeld(ctx context.Context, when string) error {
	resource, err := r.held.resource(ctx)
	keys, listErr := r.held.keys(ctx)
	switch {
	case err != nil || listErr != nil:
		return errors.Join(err, listErr)
	case len(keys) == 0:
		return errors.New("the clean-up did not fail: the operator emptied the prefix although its store had a wrong key")
	case resource == nil:
		return Violation("%s the operator let the resource go, although it could not delete %v", when, keys)
	case resource.GetDeletionTimestamp() == nil:
		return fmt.Errorf("the operation %s did not delete the resource", OpDeleteFailing)
	}
	return nil
}

// restart also makes, while the operator is down, the requests that must not be what wakes it later.
func (r *teardownRun) restart(ctx context.Context) error {
	r.stopped = true
	if err := r.StopOperator(ctx); err != nil {
		return err
	}
	r.down.attempt(func() (err error) {
		if r.downDeletion, err = r.Start(ctx, OpDelete, r.down.args); err != nil {
			return err
		}
		keys, err := r.down.keys(ctx)
		if err == nil && len(keys) == 0 {
			err = errors.New("its objects were gone before the operator was back")
		}
		return err
	})
	r.resumed.attempt(func() error { return r.askAgain(ctx) })
	// This finalizer is there first, so it must survive the operator's adding its own too.
	r.shared.attempt(func() (err error) {
		if r.sharedCreation, err = r.shared.ask(ctx, OpCreateFailing); err == nil {
			_, err = r.shared.editFinalizers(ctx, func(have []string) []string { return append(have, foreignFinalizer) })
		}
		return err
	})
	err := r.StartOperator(ctx)
	r.stopped = err != nil
	return err
}

// askAgain gets the operation that says when the database is made. It must ask for nothing new.
func (r *teardownRun) askAgain(ctx context.Context) error {
	before, err := r.resumed.resource(ctx)
	if err != nil {
		return err
	}
	if r.resuming, err = r.Start(ctx, OpCreate, r.resumed.args); err != nil {
		return err
	}
	after, err := r.resumed.resource(ctx)
	if err == nil && (before == nil || after == nil || after.GetGeneration() != before.GetGeneration()) {
		err = fmt.Errorf("%s and %s ask for different resources, so no creation is resumed", OpCreate, OpCreateRetrying)
	}
	return err
}

func (r *teardownRun) deleteShared(ctx context.Context) error {
	if err := r.shared.awaitHalfMade(ctx, r.sharedCreation); err != nil {
		return err
	}
	if _, err := r.Start(ctx, OpDelete, r.shared.args); err != nil {
		return err
	}
	return Await(ctx, "the operator to clean up and take its own finalizer off", patience, r.onlyForeignLeft)
}

func (r *teardownRun) onlyForeignLeft(ctx context.Context) error {
	if err := r.onlyForeignFinalizer(ctx); err != nil {
		return err
	}
	return r.shared.purged(ctx)
}

func (r *teardownRun) onlyForeignFinalizer(ctx context.Context) error {
	switch resource, err := r.shared.resource(ctx); {
	case err != nil:
		return err
	case resource == nil || !slices.Contains(resource.GetFinalizers(), foreignFinalizer):
		return Violation("the finalizer %s was taken off, and not by its owner", foreignFinalizer)
	case len(resource.GetFinalizers()) > 1:
		return fmt.Errorf("the finalizers are %v", resource.GetFinalizers())
	}
	return nil
}

// releaseShared looks again some steps later, when the operator has had more passes at the resource.
func (r *teardownRun) releaseShared(ctx context.Context) (string, error) {
	err := r.shared.then(func() error { return r.onlyForeignLeft(ctx) })
	return "its objects left the bucket, and " + foreignFinalizer + " alone stayed on the resource", errors.Join(err, r.dropForeignFinalizer(ctx))
}

func (r *teardownRun) dropForeignFinalizer(ctx context.Context) error {
	_, err := r.shared.editFinalizers(ctx, func(have []string) []string {
		return slices.DeleteFunc(have, func(f string) bool { return f == foreignFinalizer })
	})
	return err
}

// mendCleanup comes after the new operator has finished other deletions, and so has had its chance to let go of this one.
func (r *teardownRun) mendCleanup(ctx context.Context) (string, error) {
	var deletion Operation
	r.held.attempt(func() (err error) {
		if !r.passed(checkOperatorDown) && r.shared.err != nil {
			return errors.New("the operator was not seen at work after its restart")
		}
		if err := r.judgeHeld(ctx, "after the restart"); err != nil {
			return err
		}
		// The resource is being deleted already, so neither request changes it.
		if err := r.Do(ctx, OpDeleteFailing, r.held.args); err != nil {
			return err
		}
		deletion, err = r.Start(ctx, OpDelete, r.held.args)
		return err
	})
	if err := errors.Join(r.held.err, r.setHeldStore(ctx, true)); err != nil {
		return "", err
	}
	return "with a wrong key the resource stayed and said why, before and after the restart; with the right one it went, and its objects too",
		r.held.awaitRemoved(ctx, deletion)
}

func (r *teardownRun) unobstruct(ctx context.Context) error {
	obstacle, err := r.fetch(ctx, OpObstruct, Args{})
	if obstacle != nil {
		return r.Do(ctx, OpUnobstruct, Args{})
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (r *teardownRun) resume(ctx context.Context) (string, error) {
	return "the database that was failing at the restart came up unasked, and took a majority write", r.resumed.then(func() error {
		var pods corev1.PodList
		if err := r.Client().List(ctx, &pods, client.InNamespace(r.Namespace())); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if pod.Labels["assay.internal/role"] == "" && pod.Status.Phase == corev1.PodRunning {
				return fmt.Errorf("the obstacle did not hold until after the restart: the pod %s runs", pod.Name)
			}
		}
		if err := r.Do(ctx, OpUnobstruct, Args{}); err != nil {
			return err
		}
		if err := r.resuming.Wait(ctx); err != nil {
			return err
		}
		return r.write(ctx, r.resumed.args)
	})
}
