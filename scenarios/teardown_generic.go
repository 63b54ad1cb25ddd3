package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/subject/declaration"
)

// genericTeardown is the scenario for an operator whose databases keep nothing in a bucket. What must go
// with a database is then what it has in the cluster.
type genericTeardown struct {
	*teardownRun
	running *holding
	// obstructed says that the obstacle is in place.
	obstructed bool
}

func runGenericTeardown(ctx context.Context, e *estate) (err error) {
	// No name is a part of another, or a word that an operator would use.
	named := func(name string) *holding {
		return &holding{estate: e, args: Args{Name: "db" + name, Members: 1, DeleteVolumes: true}}
	}
	r := &genericTeardown{running: named("running"), teardownRun: &teardownRun{
		estate: e, failed: named("failed"), retrying: named("retrying"), resumed: named("resumed"), down: named("down"), shared: named("shared"),
	}}
	defer func() { err = errors.Join(err, r.undoFaults(ctx)) }()
	e.Check(ctx, checkCleanupRetried, expectCleanupRetried, func() (string, error) {
		return "", fmt.Errorf("%w: only a clean-up in a bucket can be made to fail, and %s", errors.ErrUnsupported, e.noBucket())
	})

	e.Step("create a database")
	if err := r.down.make(ctx, OpCreate); err != nil {
		e.Check(ctx, checkOperatorDown, expectOperatorDown, func() (string, error) { return "", notTheSubjects(err) })
		return nil
	}

	e.Step("delete databases that were never made")
	const removed = "a delete removes the resource, and the workloads and claims of its failing creation"
	e.Check(ctx, checkFailedCreate, removed, func() (string, error) { return r.failed.removeFailing(ctx, OpCreateFailing) })
	r.obstruct(ctx)
	e.Check(ctx, checkRetryingCreate, removed, func() (string, error) { return r.retrying.removeFailing(ctx, OpCreateRetrying) })
	r.resumed.attempt(func() error { return r.resumed.make(ctx, OpCreateRetrying) })

	e.Step("delete a database while the operator is down")
	had, err := r.restart(ctx)
	if err != nil {
		return err
	}
	e.Check(ctx, checkOperatorDown, expectOperatorDown, func() (string, error) {
		return "once the operator was back, the resource was gone" + had, r.down.then(func() error { return r.down.awaitVacated(ctx, r.downDeletion) })
	})

	e.Step("take the obstacle away")
	e.Check(ctx, checkCreateResumes, expectCreateResumes, func() (string, error) { return r.resume(ctx) })
	if err := r.unobstruct(ctx); err != nil {
		return err
	}

	e.Step("delete a database that has another controller's finalizer")
	r.shared.attempt(func() error { return r.makeShared(ctx) })
	r.doubtRestart(ctx)
	r.shared.attempt(func() error { return r.deleteShared(ctx) })
	// An operator that has made the next database has had its turn at the deleted one.
	r.running.attempt(func() error { return r.running.make(ctx, OpCreate) })
	e.Check(ctx, checkForeignFinalizer, expectForeignFinalizer, func() (string, error) { return r.releaseShared(ctx) })

	e.Step("delete the Secrets, and then the namespace")
	e.Check(ctx, checkNamespaceGoes, "the namespace of a running database goes although its Secrets went first", func() (string, error) {
		if r.running.err != nil {
			return "", notTheSubjects(r.running.err)
		}
		if err := r.deleteSecrets(ctx); err != nil {
			return "", err
		}
		return "with no Secret left and none allowed, the namespace went, and its volumes too", r.DeleteNamespace(ctx)
	})
	return nil
}

// noBucket says why the scenario cannot judge by a bucket, or nothing if it can.
func (e *estate) noBucket() string {
	switch {
	case e.StandIns():
		return "the pods are stand-ins"
	case !e.Supports(OpStore):
		return fmt.Sprintf("the profile has no %q", OpStore)
	case !e.Supports(OpCreateFailing):
		return fmt.Sprintf("the profile has no %q", OpCreateFailing)
	case e.ownLayout():
		return "the profile declares " + declaration.OwnBucketLayout
	case !e.CanDeleteBackups():
		return "the profile's resource does not use .DeleteBackups"
	}
	return ""
}

func (h *holding) make(ctx context.Context, operation string) error {
	creation, err := h.ask(ctx, operation)
	if err != nil {
		return err
	}
	return creation.Wait(ctx)
}

func (h *holding) removeFailing(ctx context.Context, operation string) (string, error) {
	if err := h.then(func() error { return h.make(ctx, operation) }); err != nil {
		return "", err
	}
	had, err := h.atStake(ctx)
	if err != nil {
		return "", err
	}
	deletion, err := h.Start(ctx, OpDelete, h.args)
	if err != nil {
		return "", err
	}
	return "the resource is gone" + had, h.awaitVacated(ctx, deletion)
}

func (r *genericTeardown) obstruct(ctx context.Context) {
	var err error
	if needed := []string{OpObstruct, OpCreateRetrying, OpUnobstruct}; slices.ContainsFunc(needed, func(op string) bool { return !r.Supports(op) }) {
		err = fmt.Errorf("%w: the profile lacks one of %s", errors.ErrUnsupported, strings.Join(needed, ", "))
	} else {
		r.obstructed, err = true, r.Do(ctx, OpObstruct, Args{})
	}
	r.retrying.err, r.resumed.err = err, err
}

func (r *genericTeardown) unobstruct(ctx context.Context) error {
	if !r.obstructed {
		return nil
	}
	r.obstructed = false
	return r.Do(ctx, OpUnobstruct, Args{})
}

// restart returns what the database that it deletes had to lose.
func (r *genericTeardown) restart(ctx context.Context) (had string, err error) {
	had, r.down.err = r.down.atStake(ctx)
	// Asked for now, since the operator's webhook may have to answer.
	r.resumed.attempt(func() error { return r.askAgain(ctx) })
	r.stopped = true
	if err := r.StopOperator(ctx); err != nil {
		return "", err
	}
	r.down.attempt(func() (err error) {
		r.downDeletion, err = r.Start(ctx, OpDelete, r.down.args)
		return err
	})
	// A finalizer that is there first must survive the operator's adding its own too. Where a webhook
	// does not allow that, deleteShared adds it later.
	if err := r.askShared(ctx); !errors.Is(err, errors.ErrUnsupported) {
		r.shared.err = err
	}
	err = r.StartOperator(ctx)
	r.stopped = err != nil
	return had, err
}

func (r *genericTeardown) askShared(ctx context.Context) error {
	creation, err := r.shared.ask(ctx, OpCreate)
	if err == nil {
		_, err = r.shared.editFinalizers(ctx, func(have []string) []string { return append(have, foreignFinalizer) })
	}
	if err == nil {
		r.sharedCreation = creation
	}
	return err
}

func (r *genericTeardown) resume(ctx context.Context) (string, error) {
	return "the database that was failing at the restart came up unasked", r.resumed.then(func() error {
		var pods corev1.PodList
		if err := r.Client().List(ctx, &pods, client.InNamespace(r.Namespace())); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if r.resumed.marks(&pod) && pod.Status.Phase == corev1.PodRunning {
				return fmt.Errorf("the obstacle did not hold until after the restart: the pod %s runs", pod.Name)
			}
		}
		if err := r.unobstruct(ctx); err != nil {
			return err
		}
		return r.resuming.Wait(ctx)
	})
}

func (r *genericTeardown) makeShared(ctx context.Context) error {
	if r.sharedCreation == nil {
		if err := r.askShared(ctx); err != nil {
			return err
		}
	}
	return notTheSubjects(r.sharedCreation.Wait(ctx))
}

// doubtRestart takes back the passes that Kubernetes' own controllers could have earned, unless the
// restarted operator has since made a database.
func (r *genericTeardown) doubtRestart(ctx context.Context) {
	for id, expected := range map[string]string{checkOperatorDown: expectOperatorDown, checkCreateResumes: expectCreateResumes} {
		if r.shared.err != nil && r.passed(id) {
			r.Check(ctx, id, expected, func() (string, error) {
				return "", errors.New("the operator was not seen at work after its restart: " + r.shared.err.Error())
			})
		}
	}
}

func (r *genericTeardown) deleteShared(ctx context.Context) error {
	if _, err := r.Start(ctx, OpDelete, r.shared.args); err != nil {
		return err
	}
	return Await(ctx, "the operator to take its own finalizers off", deletionPatience, r.onlyForeignFinalizer)
}

func (r *genericTeardown) releaseShared(ctx context.Context) (string, error) {
	err := r.shared.then(func() error {
		if err := r.onlyForeignFinalizer(ctx); err != nil || r.running.err == nil {
			return err
		}
		return errors.New("the operator was not seen at work after the delete")
	})
	if err = errors.Join(err, r.dropForeignFinalizer(ctx)); err != nil {
		return "", err
	}
	return foreignFinalizer + " alone stayed on the resource, and once that was off nothing of the database was left", r.shared.awaitNothingLeft(ctx)
}
