package attach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fault"
	"github.com/assay/assay/internal/subject"
)

const (
	fieldManager = "assay"
	// unbounded leaves the limit of a wait to the caller's context.
	unbounded = 24 * time.Hour
)

type object = *metav1.PartialObjectMetadata

// sweeper removes leftovers by their normal finalizers.
type sweeper struct {
	conn *kube.Conn
	mu   sync.Mutex
	Cleaned
}

func (s *sweeper) note(list *[]string, lines ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, lines...)
}

func (s *sweeper) sweep(ctx context.Context, all leftovers) error {
	runs := slices.Sorted(maps.Keys(all))
	errs := make([]error, len(runs))
	var wg sync.WaitGroup
	for i, run := range runs {
		wg.Go(func() { errs[i] = s.sweepRun(ctx, all[run]) })
	}
	wg.Wait()
	// One run's objects may be of another's CRDs, so these come after all the rest.
	for i, run := range runs {
		if errs[i] == nil {
			errs[i] = s.sweepCRDs(ctx, slices.DeleteFunc(slices.Clone(all[run]), func(o object) bool { return o.GroupVersionKind() != crdKind }))
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("run %s: %w", run, errs[i])
		}
	}
	return errors.Join(errs...)
}

// sweepRun stops at the first stage that does not finish, since each may need the later ones to do so:
// a database needs its operator, which needs its rights, and must not outlast the admission policy.
func (s *sweeper) sweepRun(ctx context.Context, objects []object) error {
	var webhooks, namespaces, access, policies []object
	for _, o := range objects {
		switch kind := o.GroupVersionKind(); {
		case kind == crdKind:
		case kind == namespaceKind:
			namespaces = append(namespaces, o)
		case kind.Group == admissionv1.GroupName && o.Name == homeOf(o.Labels[kube.LabelRun]):
			policies = append(policies, o)
		case strings.HasSuffix(kind.Kind, "WebhookConfiguration"):
			webhooks = append(webhooks, o)
		default:
			access = append(access, o)
		}
	}
	var unhealed error
	for _, ns := range namespaces {
		healed, err := s.heal(ctx, ns)
		s.note(&s.Healed, healed...)
		unhealed = errors.Join(unhealed, err)
	}
	for _, stage := range []func() error{
		// A webhook whose server is gone would refuse the deletions.
		func() error { return s.remove(ctx, webhooks) },
		func() error { return s.removeDatabases(ctx, namespaces) },
		func() error { return s.removeNamespaces(ctx, namespaces) },
		func() error { return s.remove(ctx, access) },
		func() error { return s.remove(ctx, policies) },
	} {
		if err := stage(); err != nil {
			return errors.Join(unhealed, err)
		}
	}
	return unhealed
}

// heal lifts what the fault agents in a namespace were holding. A frozen pod could not be deleted.
func (s *sweeper) heal(ctx context.Context, namespace object) ([]string, error) {
	if namespace.DeletionTimestamp != nil {
		return nil, nil // no pod can start there
	}
	var agents corev1.PodList
	if err := s.conn.List(ctx, &agents, client.InNamespace(namespace.Name), client.MatchingLabels{kube.LabelRun: namespace.Labels[kube.LabelRun]}); err != nil {
		return nil, err
	}
	return fault.LiftLeft(ctx, s.conn, agents.Items)
}

// removeDatabases deletes the custom resources of every kind that the subject has.
func (s *sweeper) removeDatabases(ctx context.Context, namespaces []object) error {
	var custom []object
	for _, ns := range namespaces {
		found, err := kube.ListKinds(ctx, s.conn, kindsIn(ns), client.InNamespace(ns.Name))
		if err != nil {
			return err
		}
		// The list of a cluster-wide kind ignores the namespace.
		custom = append(custom, slices.DeleteFunc(found, func(o object) bool { return o.Namespace != ns.Name })...)
	}
	if slices.ContainsFunc(custom, func(o object) bool { return len(o.Finalizers) > 0 }) {
		for _, ns := range namespaces {
			if err := s.restartOperator(ctx, ns); err != nil {
				return err
			}
		}
	}
	return s.remove(ctx, custom)
}

// removeNamespaces leaves those of the operators for last, which may have finalizers on other kinds too.
func (s *sweeper) removeNamespaces(ctx context.Context, namespaces []object) error {
	var plain, operators []object
	for _, ns := range namespaces {
		var deployments appsv1.DeploymentList
		if err := s.conn.List(ctx, &deployments, client.InNamespace(ns.Name), client.MatchingLabels{kube.LabelRole: subject.RoleOperator}); err != nil {
			return err
		}
		if len(deployments.Items) > 0 {
			operators = append(operators, ns)
		} else {
			plain = append(plain, ns)
		}
	}
	if err := s.remove(ctx, plain); err != nil {
		return err
	}
	return s.remove(ctx, operators)
}

// remove deletes objects by UID, and waits until they are gone.
func (s *sweeper) remove(ctx context.Context, objects []object) error {
	for _, o := range objects {
		err := s.conn.Delete(ctx, o.DeepCopy(), client.Preconditions{UID: &o.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("deleting %s: %w", describe(o), err)
		}
	}
	objects = slices.Clone(objects)
	return await(ctx, "what was deleted to go (no finalizer is ever stripped)", unbounded, func(ctx context.Context) error {
		var waiting []string
		objects = slices.DeleteFunc(objects, func(o object) bool {
			err := s.gone(ctx, o)
			if err != nil {
				waiting = append(waiting, err.Error())
			} else {
				s.note(&s.Removed, describe(o))
			}
			return err == nil
		})
		return causes(waiting)
	})
}

func (s *sweeper) gone(ctx context.Context, o object) error {
	if o.GroupVersionKind() == namespaceKind {
		return s.namespaceGone(ctx, o)
	}
	now := &metav1.PartialObjectMetadata{TypeMeta: o.TypeMeta}
	switch err := s.conn.Get(ctx, client.ObjectKeyFromObject(o), now); {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err), err == nil && now.UID != o.UID:
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("%s is held by the finalizers %v", describe(o), now.Finalizers)
}

func (s *sweeper) namespaceGone(ctx context.Context, o object) error {
	now := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.Name}}
	// Any change makes the namespace controller look again within five seconds. The UID makes the
	// patch fail on another namespace of that name.
	nudge := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{"assay.internal/waiting":"%d"}}}`, o.UID, time.Now().Unix())
	if err := s.conn.Patch(ctx, now, client.RawPatch(types.MergePatchType, nudge)); err != nil {
		if err := s.conn.Get(ctx, client.ObjectKeyFromObject(now), now); err != nil || now.UID != o.UID {
			return client.IgnoreNotFound(err)
		}
	}
	if err := releaseLeftAccess(ctx, s.conn, now); err != nil {
		return err
	}
	words := []string{describe(o) + " is still there"}
	for _, c := range now.Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			words = append(words, c.Message)
		}
	}
	return errors.New(strings.Join(words, ": "))
}

// releaseLeftAccess does for a harness that died what it would have done itself: it ends its hold on
// the Roles of a namespace that waits for nothing else.
func releaseLeftAccess(ctx context.Context, c client.Client, ns *corev1.Namespace) error {
	if !kube.OnlyAccessLeft(ns) {
		return nil
	}
	var errs []error
	for _, kind := range []string{"Role", "RoleBinding"} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind + "List"))
		errs = append(errs, c.List(ctx, list, client.InNamespace(ns.Name)))
		for _, held := range list.Items {
			held.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(kind))
			released := held.DeepCopy()
			released.Finalizers = slices.DeleteFunc(released.Finalizers, func(f string) bool { return f == kube.FinalizerAccess })
			errs = append(errs, client.IgnoreNotFound(c.Patch(ctx, released, client.MergeFromWithOptions(&held, client.MergeFromWithOptimisticLock{}))))
		}
	}
	return errors.Join(errs...)
}
