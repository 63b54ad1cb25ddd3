// Package teardown is the built-in scenario teardown.
package teardown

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

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/internal/steps/tenant"
	"github.com/assay/assay/scenarios/sdk"
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:    "teardown",
		Summary: "A database is deleted while its creation fails, while the operator is down, while clean-up fails, and with its namespace",
		Needs:   []string{sdk.OpCreate, sdk.OpDelete},
		Engines: evidence.Engines(),
		Timeout: 20 * time.Minute,
		Run:     func(ctx context.Context, t *sdk.T) error { return run(ctx, tenant.New(t)) },
	}.With(checkFailedCreate, checkRetryingCreate, checkCreateResumes, checkOperatorDown, checkCleanupRetried, checkForeignFinalizer, checkNamespaceGoes)
}

// teardownRun has a database for each case. Only resumed ever gets a member.
type teardownRun struct {
	*tenant.Tenant
	failed, retrying, resumed, down, held, shared *tenant.DB
	// The operations that are asked for at one step and awaited at a later one.
	resuming, downDeletion, sharedCreation sdk.Operation
	stopped                                bool
}

func run(ctx context.Context, tn *tenant.Tenant) (err error) {
	if noBucket(tn) != "" {
		return runGenericTeardown(ctx, tn)
	}
	tn.Step("start an S3 server")
	if tn.Store, err = tn.StartS3(ctx); err != nil {
		return err
	}
	if err := tn.ConnectBucket(ctx); err != nil {
		return err
	}
	r := &teardownRun{
		Tenant: tn, failed: tn.NewDB("failed", true), retrying: tn.NewDB("retrying", true), resumed: tn.NewDB("resumed", true),
		down: tn.NewDB("down", true), held: tn.NewDB("held", true), shared: tn.NewDB("shared", true),
	}
	r.held.Args.Store.Name += "-held"
	defer func() { err = errors.Join(err, r.undoFaults(ctx)) }()

	tn.Step("make creations fail")
	r.createAllFailing(ctx)

	tn.Step("delete databases that were never made, one with a store that refuses")
	tn.Judge(ctx, checkFailedCreate, func() (string, error) { return removeFailed(ctx, r.failed) })
	tn.Judge(ctx, checkRetryingCreate, func() (string, error) { return removeFailed(ctx, r.retrying) })
	r.held.Attempt(func() error { return r.failCleanup(ctx) })

	tn.Step("delete a database while the operator is down")
	if err := r.restart(ctx); err != nil {
		return err
	}
	tn.Judge(ctx, checkOperatorDown, func() (string, error) {
		return "its resource and its objects went once the operator was back", r.down.Then(func() error { return r.down.AwaitRemoved(ctx, r.downDeletion) })
	})

	tn.Step("delete a database that has another controller's finalizer")
	r.shared.Attempt(func() error { return r.deleteShared(ctx) })

	tn.Step("take the obstacles away")
	tn.Judge(ctx, checkCleanupRetried, func() (string, error) { return r.mendCleanup(ctx) })
	tn.Judge(ctx, checkCreateResumes, func() (string, error) { return r.resume(ctx) })
	tn.Judge(ctx, checkForeignFinalizer, func() (string, error) { return r.releaseShared(ctx) })

	tn.Step("delete the Secrets, and then the namespace")
	tn.Judge(ctx, checkNamespaceGoes, func() (string, error) { return r.deleteNamespace(ctx) })
	return nil
}

func (r *teardownRun) deleteNamespace(ctx context.Context) (string, error) {
	running := r.resumed
	if running.Err != nil {
		running = r.NewDB("running", true)
		if err := errors.Join(r.unobstruct(ctx), running.CreateFailing(ctx, sdk.OpCreate)); err != nil {
			return "", sdk.Inconclusive(err)
		}
	}
	keys, err := running.Keys(ctx)
	if err != nil || len(keys) == 0 {
		return "", errors.Join(errors.New("the running database has nothing in the bucket to clean up"), err)
	}
	if err := r.deleteSecrets(ctx); err != nil {
		return "", err
	}
	if err := r.DeleteNamespace(ctx); err != nil {
		return "", err
	}
	if err := running.AwaitPurged(ctx); err != nil {
		return "", err
	}
	left, err := r.KeysWith(ctx, "")
	// What the other cases have left is theirs to report.
	left = slices.DeleteFunc(left, func(key string) bool {
		return slices.ContainsFunc([]*tenant.DB{r.failed, r.retrying, r.resumed, r.down, r.held, r.shared}, func(db *tenant.DB) bool { return db.UID != "" && strings.Contains(key, db.UID) })
	})
	if len(left) > 0 {
		return "", sdk.Violation("every database is gone, and the bucket still holds %v", left)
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
	return sdk.Inconclusive(sdk.Await(ctx, "the namespace to have no Secrets", sdk.Patience, func(ctx context.Context) error {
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
	store := r.held.Args.Store
	if !working {
		store.SecretAccessKey = rand.Text()
	}
	return r.Do(ctx, sdk.OpStore, sdk.Args{Store: store})
}

// undoFaults leaves nothing of the scenario's own in the way of the clean-up.
func (r *teardownRun) undoFaults(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sdk.Patience)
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
