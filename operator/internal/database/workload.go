package database

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
)

func (p *pass) ensureService(ctx context.Context) error {
	want, have := objects.Service(p.db), &corev1.Service{}
	switch found, err := p.guard.Fetch(ctx, p.db, want.Name, have); {
	case err != nil:
		return err
	case !found:
		return p.client.Create(ctx, want)
	case equality.Semantic.DeepDerivative(want.Spec, have.Spec):
		return nil
	}
	have.Spec.Selector, have.Spec.Ports, have.Spec.PublishNotReadyAddresses = want.Spec.Selector, want.Spec.Ports, true
	return p.guard.Update(ctx, p.db, have)
}

func (p *pass) ensureBudget(ctx context.Context) error {
	want, have := objects.DisruptionBudget(p.db), &policyv1.PodDisruptionBudget{}
	switch found, err := p.guard.Fetch(ctx, p.db, want.Name, have); {
	case err != nil:
		return err
	case !found:
		return p.client.Create(ctx, want)
	case equality.Semantic.DeepDerivative(want.Spec, have.Spec):
		return nil
	}
	have.Spec = want.Spec
	return p.guard.Update(ctx, p.db, have)
}

// ensureTemplate changes what new pods are made from. It restarts none.
func (p *pass) ensureTemplate(ctx context.Context) error {
	have := &appsv1.StatefulSet{}
	if found, err := p.guard.Fetch(ctx, p.db, p.db.Name, have); !found {
		return err
	}
	if !have.DeletionTimestamp.IsZero() {
		return outcome.Wait("Waiting", "waiting for StatefulSet %s, which is being deleted, to be gone", have.Name)
	}
	p.set = have
	want, err := objects.StatefulSet(p.withFirstSize(), p.HelperImage)
	if err != nil || want.Spec.Template.Annotations[objects.TemplateAnnotation] == p.template() {
		return err
	}
	// The data belongs to the user that the members have had so far.
	if had, ids := have.Spec.Template.Spec.SecurityContext, want.Spec.Template.Spec.SecurityContext; had != nil && had.RunAsUser != nil {
		ids.RunAsUser, ids.RunAsGroup, ids.FSGroup = had.RunAsUser, had.RunAsGroup, had.FSGroup
	}
	have.Spec.Template = want.Spec.Template
	return p.guard.Update(ctx, p.db, have)
}

func (p *pass) template() string {
	return p.set.Spec.Template.Annotations[objects.TemplateAnnotation]
}

func (p *pass) requested() int {
	if p.set == nil {
		return 0
	}
	return int(*p.set.Spec.Replicas)
}

// requestPods raises the replicas to n, once the new pods' claims are safe to mount.
func (p *pass) requestPods(ctx context.Context, n int) error {
	if err := p.clearClaims(ctx, p.requested(), n); err != nil {
		return err
	}
	if p.set != nil {
		return p.setReplicas(ctx, n)
	}
	set, err := objects.StatefulSet(p.db, p.HelperImage)
	if err == nil {
		err = p.Users.Assign(ctx, p.db.Namespace, &set.Spec.Template.Spec)
	}
	if err != nil {
		return err
	}
	set.Spec.Replicas = new(int32(n))
	return p.client.Create(ctx, set)
}

func (p *pass) setReplicas(ctx context.Context, n int) error {
	p.set.Spec.Replicas = new(int32(n))
	return p.guard.Update(ctx, p.db, p.set)
}

// ensureNetworkPolicy comes before any pod is asked for, so no member ever listens unguarded.
func (p *pass) ensureNetworkPolicy(ctx context.Context) error {
	return p.guard.EnsurePolicy(ctx, p.db, objects.MembersPolicy(p.db, p.OwnNamespace))
}
