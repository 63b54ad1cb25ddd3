package binding

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/objects"
	"github.com/assay/assay/operator/internal/outcome"
)

// AwaitFenced returns nil once no binding of db has an account, and none will get one
// while db keeps its fence. live must read consistently.
//
// A pass lists the bindings before it reads the database. So a binding that is made
// after the list here meets the fence, and one made before it is waited for.
func AwaitFenced(ctx context.Context, live client.Reader, db *v1alpha1.MongoDB) error {
	fence := objects.FenceHolder(db)
	if fence == "" {
		return fmt.Errorf("database %s has no fence: %w", db.Name, outcome.ErrStale)
	}
	bindings, err := bindingsOf(ctx, live, client.ObjectKeyFromObject(db))
	if err != nil {
		return err
	}
	for i := range bindings {
		if b := &bindings[i]; b.Status.FencedBy != fence && !revoked(b) {
			return outcome.Wait("Fencing", "waiting for binding %s to lose its account", b.Name)
		}
	}
	return nil
}
