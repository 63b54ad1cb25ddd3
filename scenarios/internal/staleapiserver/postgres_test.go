//go:build e2e

package staleapiserver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestALostPostgreSQLRowIsNoIntactData(t *testing.T) {
	cluster, ctx := pgtest.Start(t, pgtest.Options{}), t.Context()
	c := &staleCase{t: &sdk.T{Fixture: scenariotest.Finds{DB: cluster.Database()}}, view: quietView{}, token: "token"}
	require.NoError(t, c.writeData(ctx))
	_, err := c.dataIntact(ctx)
	require.NoError(t, err)

	cluster.Servers[0].SQL("DELETE FROM stale WHERE id = 7")
	_, err = c.dataIntact(ctx)
	assert.True(t, sdk.IsViolation(err), err)
}
