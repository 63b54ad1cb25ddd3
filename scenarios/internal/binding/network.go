package binding

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	canaryPort = "8081"
	roleProbe  = "probe"
)

// canary is a listening pod of the harness's own, behind a policy that admits only the probe.
type canary struct {
	address string
	policy  *networkingv1.NetworkPolicy
	// outsider is an application that no policy admits anywhere.
	outsider *app.Pod
}

// proveEnforcement never returns an error that fails a check, as the operator has no part in it.
func proveEnforcement(ctx context.Context, t *sdk.T) (*canary, error) {
	c, err := startCanary(ctx, t)
	if err != nil {
		return nil, unproven(err)
	}
	return c, c.prove(ctx, t, steps.Settling)
}

func unproven(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("the cluster was not shown to enforce NetworkPolicy: " + err.Error())
}

func startCanary(ctx context.Context, t *sdk.T) (*canary, error) {
	starting := steps.InBackground(func() (*app.Pod, error) { return app.Start(ctx, t, "unbound", "") })
	target, err := app.Start(ctx, t, "canary", "", "--answer", ":"+canaryPort)
	outsider, outsiderErr := starting()
	if err != nil || outsiderErr != nil {
		return nil, errors.Join(err, outsiderErr)
	}
	return &canary{address: net.JoinHostPort(target.IP, canaryPort), outsider: outsider, policy: &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace(), Name: "assay-canary"},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{sdk.LabelApplication: target.Name}},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{
				PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{kube.LabelRole: roleProbe}},
			}}}},
		},
	}}, nil
}

// prove shows that the outsider gets through without the policy and not with it, while the probe still does.
func (c *canary) prove(ctx context.Context, t *sdk.T, within time.Duration) error {
	if err := c.awaitOpen(ctx, within); err != nil {
		return unproven(err)
	}
	if err := t.Client().Create(ctx, c.policy); err != nil {
		return unproven(err)
	}
	return unproven(steps.Settle(ctx, "a policy to block the canary", within, func(ctx context.Context) error {
		answers, err := c.outsider.Reach(ctx, c.address)
		if err != nil {
			return err
		}
		if err := app.JudgeBlocked(answers); err != nil {
			return err
		}
		conn, err := t.DialContext(ctx, "tcp", c.address)
		if err != nil {
			return fmt.Errorf("the control, which the policy admits, failed too: %w", err)
		}
		_ = conn.Close()
		return nil
	}))
}

func (c *canary) awaitOpen(ctx context.Context, within time.Duration) error {
	return sdk.Inconclusive(sdk.Await(ctx, "the canary to be reached without a policy", within, func(ctx context.Context) error {
		answers, err := c.outsider.Reach(ctx, c.address)
		if err != nil {
			return err
		}
		return app.JudgeAlive(answers)
	}))
}

// shutByDefault tries the members before any binding exists. Every policy that selects a pod shuts
// out all that it does not admit, so the harness's own must go first, or it would pass for the operator's.
func shutByDefault(ctx context.Context, t *sdk.T, db *sdk.Database, c *canary) error {
	var policies networkingv1.NetworkPolicyList
	if err := t.Client().List(ctx, &policies, client.InNamespace(t.Namespace()), client.HasLabels{kube.LabelRun}); err != nil {
		return err
	}
	// The canary's goes last, so that its effect shows that the others are gone too.
	for _, p := range append(slices.DeleteFunc(policies.Items, servesOthers), *c.policy) {
		if err := t.Client().Delete(ctx, &p, client.Preconditions{UID: &p.UID}); err != nil {
			return err
		}
	}
	if err := c.awaitOpen(ctx, steps.Settling); err != nil {
		return err
	}
	answers, err := c.outsider.Reach(ctx, db.Hosts()...)
	if err == nil {
		err = app.JudgeBlocked(answers)
	}
	if err != nil {
		return fmt.Errorf("with no binding at all: %w", err)
	}
	return nil
}

// servesOthers is false only of a policy that does nothing but admit the probe.
func servesOthers(p networkingv1.NetworkPolicy) bool {
	return len(p.Spec.Ingress) == 0 || slices.ContainsFunc(p.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.PodSelector == nil || peer.PodSelector.MatchLabels[kube.LabelRole] != roleProbe
		})
	})
}

func onlyBoundReaches(ctx context.Context, db *sdk.Database, bound, unbound *app.Pod) (string, error) {
	tried, err := unbound.Reach(ctx, db.Hosts()...)
	if err != nil {
		return "", err
	}
	control, err := bound.Reach(ctx, db.Hosts()...)
	if err != nil {
		return "", err
	}
	if err := judgeIsolation(tried, control); err != nil {
		return "", err
	}
	return fmt.Sprintf("a canary proved enforcement; before and beside a binding, the unbound pod reached none of %d members (%s); the bound one reached each",
		len(tried), tried[0].Failure), nil
}

func judgeIsolation(unbound, bound []application.Answer) error {
	return errors.Join(app.JudgeBlocked(unbound), asControl("the bound application's connections", app.JudgeAlive(bound)))
}

func asControl(what string, err error) error {
	if err != nil {
		return fmt.Errorf("the control, %s, failed: %w", what, err)
	}
	return nil
}
