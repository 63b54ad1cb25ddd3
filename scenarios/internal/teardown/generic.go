package teardown

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

// genericTeardown is the scenario for an operator whose databases keep nothing in a bucket. What must go
// with a database is then what it has in the cluster.
type genericTeardown struct {
	*teardownRun
	running *tenant.DB
	// obstructed says that the obstacle is in place.
	obstructed bool
}

func runGenericTeardown(ctx context.Context, tn *tenant.Tenant) (err error) {
	// No name is a part of another, or a word that an operator would use.
	named := func(name string) *tenant.DB {
		return &tenant.DB{Tenant: tn, Args: sdk.Args{Name: "db" + name, Members: 1, DeleteVolumes: true}}
	}
	r := &genericTeardown{running: named("running"), teardownRun: &teardownRun{
		Tenant: tn, failed: named("failed"), retrying: named("retrying"), resumed: named("resumed"), down: named("down"), shared: named("shared"),
	}}
	defer func() { err = errors.Join(err, r.undoFaults(ctx)) }()
	tn.Judge(ctx, checkCleanupRetried, func() (string, error) {
		return "", fmt.Errorf("%w: only a clean-up in a bucket can be made to fail, and %s", errors.ErrUnsupported, noBucket(tn))
	})

	tn.Step("create a database")
	if err := create(ctx, r.down, sdk.OpCreate); err != nil {
		tn.Abandon(ctx, sdk.Inconclusive(err), checkOperatorDown)
		return nil
	}

	tn.Step("delete databases that were never made")
	tn.Judge(ctx, checkFailedCreate, func() (string, error) { return removeFailing(ctx, r.failed, sdk.OpCreateFailing) })
	r.obstruct(ctx)
	tn.Judge(ctx, checkRetryingCreate, func() (string, error) { return removeFailing(ctx, r.retrying, sdk.OpCreateRetrying) })
	r.resumed.Attempt(func() error { return create(ctx, r.resumed, sdk.OpCreateRetrying) })

	tn.Step("delete a database while the operator is down")
	had, err := r.restart(ctx)
	if err != nil {
		return err
	}
	tn.Judge(ctx, checkOperatorDown, func() (string, error) {
		return "once the operator was back, the resource was gone" + had, r.down.Then(func() error { return awaitDeleted(ctx, r.down, r.downDeletion) })
	})

	tn.Step("take the obstacle away")
	tn.Judge(ctx, checkCreateResumes, func() (string, error) { return r.resume(ctx) })
	if err := r.unobstruct(ctx); err != nil {
		return err
	}

	tn.Step("delete a database that has another controller's finalizer")
	r.shared.Attempt(func() error { return r.makeShared(ctx) })
	r.doubtRestart(ctx)
	r.shared.Attempt(func() error { return r.deleteShared(ctx) })
	// An operator that has made the next database has had its turn at the deleted one.
	r.running.Attempt(func() error { return create(ctx, r.running, sdk.OpCreate) })
	tn.Judge(ctx, checkForeignFinalizer, func() (string, error) { return r.releaseShared(ctx) })

	tn.Step("delete the Secrets, and then the namespace")
	tn.Judge(ctx, checkNamespaceGoes, func() (string, error) {
		if r.running.Err != nil {
			return "", sdk.Inconclusive(r.running.Err)
		}
		if err := r.deleteSecrets(ctx); err != nil {
			return "", err
		}
		return "with no Secret left and none allowed, the namespace went, and its volumes too", r.DeleteNamespace(ctx)
	})
	return nil
}

// noBucket says why the scenario cannot judge by a bucket, or nothing if it can.
func noBucket(tn *tenant.Tenant) string {
	switch {
	case tn.StandIns():
		return "the pods are stand-ins"
	case !tn.Supports(sdk.OpStore):
		return fmt.Sprintf("the profile has no %q", sdk.OpStore)
	case !tn.Supports(sdk.OpCreateFailing):
		return fmt.Sprintf("the profile has no %q", sdk.OpCreateFailing)
	case tn.OwnLayout():
		return "the profile declares " + declaration.OwnBucketLayout
	case !tn.CanDeleteBackups():
		return "the profile's resource does not use .DeleteBackups"
	}
	return ""
}

func create(ctx context.Context, db *tenant.DB, operation string) error {
	creation, err := db.StartCreation(ctx, operation)
	if err != nil {
		return err
	}
	return creation.Wait(ctx)
}

func removeFailing(ctx context.Context, db *tenant.DB, operation string) (string, error) {
	if err := db.Then(func() error { return create(ctx, db, operation) }); err != nil {
		return "", err
	}
	had, err := toBeDeleted(ctx, db)
	if err != nil {
		return "", err
	}
	deletion, err := db.Start(ctx, sdk.OpDelete, db.Args)
	if err != nil {
		return "", err
	}
	return "the resource is gone" + had, awaitDeleted(ctx, db, deletion)
}

func (r *genericTeardown) obstruct(ctx context.Context) {
	var err error
	if needed := []string{sdk.OpObstruct, sdk.OpCreateRetrying, sdk.OpUnobstruct}; slices.ContainsFunc(needed, func(op string) bool { return !r.Supports(op) }) {
		err = fmt.Errorf("%w: the profile lacks one of %s", errors.ErrUnsupported, strings.Join(needed, ", "))
	} else {
		r.obstructed, err = true, r.Do(ctx, sdk.OpObstruct, sdk.Args{})
	}
	r.retrying.Err, r.resumed.Err = err, err
}

func (r *genericTeardown) unobstruct(ctx context.Context) error {
	if !r.obstructed {
		return nil
	}
	r.obstructed = false
	return r.Do(ctx, sdk.OpUnobstruct, sdk.Args{})
}

// restart returns what the database that it deletes had to lose.
func (r *genericTeardown) restart(ctx context.Context) (had string, err error) {
	had, r.down.Err = toBeDeleted(ctx, r.down)
	// Asked for now, since the operator's webhook may have to answer.
	r.resumed.Attempt(func() error { return r.askAgain(ctx) })
	r.stopped = true
	if err := r.StopOperator(ctx); err != nil {
		return "", err
	}
	r.down.Attempt(func() (err error) {
		r.downDeletion, err = r.Start(ctx, sdk.OpDelete, r.down.Args)
		return err
	})
	// A finalizer that is there first must survive the operator's adding its own too. Where a webhook
	// does not allow that, deleteShared adds it later.
	if err := r.askShared(ctx); !errors.Is(err, errors.ErrUnsupported) {
		r.shared.Err = err
	}
	err = r.StartOperator(ctx)
	r.stopped = err != nil
	return had, err
}

func (r *genericTeardown) askShared(ctx context.Context) error {
	creation, err := r.shared.StartCreation(ctx, sdk.OpCreate)
	if err == nil {
		_, err = r.shared.EditFinalizers(ctx, func(have []string) []string { return append(have, foreignFinalizer) })
	}
	if err == nil {
		r.sharedCreation = creation
	}
	return err
}

func (r *genericTeardown) resume(ctx context.Context) (string, error) {
	return "the database that was failing at the restart came up unasked", r.resumed.Then(func() error {
		var pods corev1.PodList
		if err := r.Client().List(ctx, &pods, client.InNamespace(r.Namespace())); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if owns(r.resumed, &pod) && pod.Status.Phase == corev1.PodRunning {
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
	return sdk.Inconclusive(r.sharedCreation.Wait(ctx))
}

// doubtRestart takes back the passes that Kubernetes' own controllers could have earned, unless the
// restarted operator has since made a database.
func (r *genericTeardown) doubtRestart(ctx context.Context) {
	for _, c := range []sdk.Check{checkOperatorDown, checkCreateResumes} {
		if r.shared.Err != nil && r.Passed(c.ID) {
			r.Judge(ctx, c, func() (string, error) {
				return "", errors.New("the operator was not seen at work after its restart: " + r.shared.Err.Error())
			})
		}
	}
}

func (r *genericTeardown) deleteShared(ctx context.Context) error {
	if _, err := r.Start(ctx, sdk.OpDelete, r.shared.Args); err != nil {
		return err
	}
	return sdk.Await(ctx, "the operator to take its own finalizers off", deletionPatience, r.onlyForeignFinalizer)
}

func (r *genericTeardown) releaseShared(ctx context.Context) (string, error) {
	err := r.shared.Then(func() error {
		if err := r.onlyForeignFinalizer(ctx); err != nil || r.running.Err == nil {
			return err
		}
		return errors.New("the operator was not seen at work after the delete")
	})
	if err = errors.Join(err, r.dropForeignFinalizer(ctx)); err != nil {
		return "", err
	}
	return foreignFinalizer + " alone stayed on the resource, and once that was off nothing of the database was left", awaitNothingLeft(ctx, r.shared)
}
