package guard

import (
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// EnsurePolicy makes owner's NetworkPolicy exactly as wanted, since any addition to one widens it.
func (g Guard) EnsurePolicy(ctx context.Context, owner client.Object, want *networkingv1.NetworkPolicy) error {
	have := &networkingv1.NetworkPolicy{}
	switch found, err := g.Fetch(ctx, owner, want.Name, have); {
	case err != nil:
		return err
	case !found:
		return g.Client.Create(ctx, want)
	case equality.Semantic.DeepEqual(want.Spec, have.Spec):
		return nil
	}
	have.Spec = want.Spec
	return g.Update(ctx, owner, have)
}
