package database

import (
	"context"

	"github.com/assay/assay/operator/internal/objects"
)

// ensureNetworkPolicy comes before any pod is asked for, so no member ever listens unguarded.
func (p *pass) ensureNetworkPolicy(ctx context.Context) error {
	return p.guard.EnsurePolicy(ctx, p.db, objects.MembersPolicy(p.db, p.OwnNamespace))
}
