//go:build e2e

package engines

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/sdk"
)

// late is an operator whose Secret has the right password only from the third look on.
type late struct {
	sdk.Fixture
	cluster *pgtest.Cluster
	looks   int
}

func (l *late) Database(context.Context, sdk.Args) (*sdk.Database, error) {
	db := l.cluster.Database()
	db.LoginRefusal = LoginRefusal(db)
	if l.looks++; l.looks < 3 {
		db.Application.Password = "not yet"
	}
	return db, nil
}

func TestTheSDKWaitsForThePostgresAccounts(t *testing.T) {
	db, err := sdk.AwaitDatabase(t.Context(), &late{cluster: pgtest.Start(t, pgtest.Options{})}, sdk.Args{})
	require.NoError(t, err)
	require.Equal(t, pgtest.ApplicationPassword, db.Application.Password)
}
