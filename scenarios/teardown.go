package scenarios

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	checkFailedCreate     = "teardown.failed-create"
	checkRetryingCreate   = "teardown.retrying-create"
	checkCreateResumes    = "teardown.create-resumes"
	checkOperatorDown     = "teardown.operator-down"
	checkCleanupRetried   = "teardown.cleanup-retried"
	checkForeignFinalizer = "teardown.foreign-finalizer-kept"
	checkNamespaceGoes    = "teardown.namespace"

	expectOperatorDown     = "a delete made while the operator is down is honoured on its return"
	expectCleanupRetried   = "a failing clean-up holds the resource and says why, across a restart, and finishes once the store is mended"
	expectCreateResumes    = "restarted during a failing creation, the operator finishes it once the obstacle is gone"
	expectForeignFinalizer = "the operator cleans up and takes its own finalizer off, and another's stays"
)

func teardown() Scenario {
	return Scenario{
		Name:    "teardown",
		Summary: "Deletes that come while creation fails, the operator is down, clean-up fails, or the namespace goes",
		Checks: []string{
			checkFailedCreate, checkRetryingCreate, checkCreateResumes, checkOperatorDown, checkCleanupRetried, checkForeignFinalizer, checkNamespaceGoes,
		},
		Needs:   []string{OpCreate, OpDelete},
		Timeout: 20 * time.Minute,
		Run:     func(ctx context.Context, t *T) error { return runTeardown(ctx, newEstate(t)) },
	}
}

// teardownRun has a database for each case. Only resumed ever gets a member.
type teardownRun struct {
	*estate
	failed, retrying, resumed, down, held, shared *holding
	// The operations that are asked for at one step and awaited at a later one.
	resuming, downDeletion, sharedCreation Operation
	stopped                                bool
}

func runTeardown(ctx context.Context, e *estate) (err error) {
	if e.noBucket() != "" {
		return runGenericTeardown(ctx, e)
	}
	e.Step("start an S3 server")
	if e.store, err = e.StartS3(ctx); err != nil {
		return err
	}
	if err := e.openBucket(ctx); err != nil {
		return err
	}
	r := &teardownRun{
		estate: e, failed: e.holding("failed", true), retrying: e.holding("retrying", true), resumed: e.holding("resumed", true),
		down: e.holding("down", true), held: e.holding("held", true), shared: e.holding("shared", true),
	}
	r.held.args.Store.Name += "-held"
	defer func() { err = errors.Join(err, r.undoFaults(ctx)) }()

	e.Step("make creations fail")
	r.halfMakeAll(ctx)

	e.Step("delete databases that were never made, one with a store that refuses")
	const removed = "a delete removes the resource, and all that its failing creation had put into the bucket"
	e.Check(ctx, checkFailedCreate, removed, func() (string, error) { return r.failed.removeHalfMade(ctx) })
	e.Check(ctx, checkRetryingCreate, removed, func() (string, error) { return r.retrying.removeHalfMade(ctx) })
	r.held.attempt(func() error { return r.failCleanup(ctx) })

	e.Step("delete a database while the operator is down")
	if err := r.restart(ctx); err != nil {
		return err
	}
	e.Check(ctx, checkOperatorDown, expectOperatorDown, func() (string, error) {
		return "its resource and its objects went once the operator was back", r.down.then(func() error { return r.down.awaitRemoved(ctx, r.downDeletion) })
	})

	e.Step("delete a database that has another controller's finalizer")
	r.shared.attempt(func() error { return r.deleteShared(ctx) })

	e.Step("take the obstacles away")
	e.Check(ctx, checkCleanupRetried, expectCleanupRetried,
		func() (string, error) { return r.mendCleanup(ctx) })
	e.Check(ctx, checkCreateResumes, expectCreateResumes,
		func() (string, error) { return r.resume(ctx) })
	e.Check(ctx, checkForeignFinalizer, expectForeignFinalizer,
		func() (string, error) { return r.releaseShared(ctx) })

	e.Step("delete the Secrets, and then the namespace")
	e.Check(ctx, checkNamespaceGoes, "the namespace of a running database goes although its Secrets went first, and leaves nothing in the bucket",
		func() (string, error) { return r.deleteNamespace(ctx) })
	return nil
}

// then takes the next step of a case unless an earlier one failed, and returns the case's first error.
func (h *holding) then(step func() error) error {
	if h.err == nil {
		h.err = step()
	}
	return h.err
}

// attempt is then for a step whose error a later check will report.
func (h *holding) attempt(step func() error) { _ = h.then(step) }

func (r *teardownRun) deleteNamespace(ctx context.Context) (string, error) {
	running := r.resumed
	if running.err != nil {
		running = r.holding("running", true)
		if err := errors.Join(r.unobstruct(ctx), running.halfMake(ctx, OpCreate)); err != nil {
			return "", notTheSubjects(err)
		}
	}
	keys, err := running.keys(ctx)
	if err != nil || len(keys) == 0 {
		return "", errors.Join(errors.New("the running database has nothing in the bucket to clean up"), err)
	}
	if err := r.deleteSecrets(ctx); err != nil {
		return "", err
	}
	if err := r.DeleteNamespace(ctx); err != nil {
		return "", err
	}
	if err := running.awaitPurged(ctx); err != nil {
		return "", err
	}
	left, err := r.keysWith(ctx, "")
	// What the other cases have left is theirs to report.
	left = slices.DeleteFunc(left, func(key string) bool {
		return slices.ContainsFunc([]*holding{r.failed, r.retrying, r.resumed, r.down, r.held, r.shared}, func(h *holding) bool { return h.uid != "" && strings.Contains(key, h.uid) })
	})
	if len(left) > 0 {
		return "", Violation("every database is gone, and the bucket still holds %v", left)
	}
	return fmt.Sprintf("with no Secret left and none allowed, the namespace went, and so did %v", keys), err
}

// deleteSecrets makes certain what Kubernetes may do by chance. A quota keeps the operator from making
// them again before the namespace refuses to.
func (r *teardownRun) deleteSecrets(ctx context.Context) error {
	if r.SharesNamespace() {
		return fmt.Errorf("%w: the operator would go with the namespace, which it shares", errors.ErrUnsupported)
	}
	meta := metav1.ObjectMeta{Namespace: r.Namespace(), Name: "assay-no-secrets"}
	quota := &corev1.ResourceQuota{ObjectMeta: meta, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse("0")}}}
	if err := r.Client().Create(ctx, quota); err != nil {
		return err
	}
	return notTheSubjects(Await(ctx, "the namespace to have no Secrets", patience, func(ctx context.Context) error {
		if err := r.Client().Create(ctx, &corev1.Secret{ObjectMeta: meta}, client.DryRunAll); !apierrors.IsForbidden(err) {
			return errors.Join(errors.New("the quota is not in force"), err)
		}
		var secrets corev1.SecretList
		here := client.InNamespace(r.Namespace())
		if err := errors.Join(r.Client().DeleteAllOf(ctx, &corev1.Secret{}, here), r.Client().List(ctx, &secrets, here)); err != nil {
			return err
		}
		// One that a finalizer holds has been asked to go, which is all that Kubernetes would do.
		if i := slices.IndexFunc(secrets.Items, func(s corev1.Secret) bool { return s.DeletionTimestamp.IsZero() }); i >= 0 {
			return fmt.Errorf("%s is there", secrets.Items[i].Name)
		}
		return nil
	}))
}

// setHeldStore gives the operator the right key to one database's store, or a wrong one.
func (r *teardownRun) setHeldStore(ctx context.Context, working bool) error {
	store := r.held.args.Store
	if !working {
		store.SecretAccessKey = rand.Text()
	}
	return r.Do(ctx, OpStore, Args{Store: store})
}

// undoFaults leaves nothing of the scenario's own in the way of the clean-up.
func (r *teardownRun) undoFaults(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	var errs []error
	// The operator comes first, since its webhook may have to answer for the rest.
	if r.stopped {
		errs = append(errs, r.StartOperator(ctx))
	}
	if r.held != nil {
		errs = append(errs, r.setHeldStore(ctx, true))
	}
	return errors.Join(append(errs, r.dropForeignFinalizer(ctx))...)
}
