//go:build e2e

package postgres

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestHealthIsOnePrimaryThatAllOthersFollow(t *testing.T) {
	c, db, e := start(t, pgtest.Options{Replicas: 2})
	ctx, old, next, third := t.Context(), c.Servers[0], c.Servers[1], c.Servers[2]
	healthy := func(want sdk.Member, term int64) {
		t.Helper()
		primary, err := e.AwaitHealthy(ctx, sdk.Patience)
		require.NoError(t, err)
		assert.Equal(t, want, primary)
		got, err := e.Term(ctx, primary)
		require.NoError(t, err)
		assert.Equal(t, term, got)
	}
	unhealthy := func(why string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			_, err := e.AwaitHealthy(ctx, time.Second)
			assert.ErrorAs(t, err, new(*sdk.Stall))
			assert.ErrorContains(t, err, why)
		}, time.Minute, time.Millisecond)
	}
	healthy(db.Members[0], 1)
	version, err := e.Version(ctx, db.Members[1])
	require.NoError(t, err)
	assert.Equal(t, strings.Fields(old.SQL("SHOW server_version"))[0], version.Series())

	next.Promote()
	unhealthy("2 primaries [db-0 db-1]")

	old.Rewind(next)
	old.Follow(next)
	third.Set("primary_conninfo", "")
	unhealthy("db-2 does not stream")

	third.Rewind(next)
	third.Follow(next)
	healthy(db.Members[1], 2)
}

func TestAMemberServesOnlyWhileItTakesConnections(t *testing.T) {
	c, db, _ := start(t, pgtest.Options{})
	// As little as is known of a database before it is ready.
	e, s := New(&sdk.Database{Dialer: c}), c.Servers[0]
	serves := func() bool {
		standing, err := e.Standing(t.Context(), db.Members[0], s.IP)
		require.NoError(t, err)
		return standing.Serves
	}
	assert.True(t, serves())
	s.Stop()
	assert.False(t, serves())

	// This server listens, and recovers for ever.
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "standby.signal"), nil, 0o600))
	recovering := pgtest.Command(t, "postgres", "-D", s.Dir, "-c", "hot_standby=off")
	require.NoError(t, recovering.Start())
	defer func() { _, _ = recovering.Process.Signal(os.Interrupt), recovering.Wait() }()
	require.NoError(t, sdk.Await(t.Context(), "it to listen", sdk.Patience, func(ctx context.Context) error {
		_, err := New(db).Handshake(ctx, db.Members[0], db.CA)
		return err
	}))
	assert.False(t, serves())
}
