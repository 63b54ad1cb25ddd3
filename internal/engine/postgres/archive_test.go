//go:build e2e

package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestAWriteIsArchivedOnlyOnceItsSegmentIs(t *testing.T) {
	c, _, e := start(t, pgtest.Options{Settings: []string{"archive_mode = on"}})
	s := c.Servers[0]
	s.SQL("CREATE TABLE written ()")
	segment := s.SQL("SELECT pg_walfile_name(pg_current_wal_lsn())")
	// Without a command the server keeps every segment waiting.
	brief, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.Error(t, e.Archive().AwaitArchived(brief))

	s.Set("archive_command", "exit 0")
	require.NoError(t, e.Archive().AwaitArchived(t.Context()))
	s.Await("SELECT last_archived_wal >= '" + segment + "' FROM pg_stat_archiver")
	require.NoError(t, e.Archive().AwaitArchived(t.Context()), "nothing new")

	assert.True(t, e.Archive().Segments().MatchString("db/wals/0000000100000000/"+segment+".gz"))
	assert.False(t, e.Archive().Segments().MatchString("db/base/20300101T000000/data.tar.gz"))
}
