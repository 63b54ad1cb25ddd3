//go:build e2e

package pgtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFailoverLosesWhatOnlyTheOldPrimaryHad(t *testing.T) {
	c := Start(t, Options{Replicas: 1, Synchronous: true})
	old, next := c.Servers[0], c.Servers[1]
	old.SQL("CREATE TABLE t (n int)", "INSERT INTO t VALUES (1)")
	next.Promote()
	old.SQL("SET synchronous_commit = local", "INSERT INTO t VALUES (2)")
	old.Pause()
	next.SQL("INSERT INTO t VALUES (3)")
	old.Rewind(next)
	old.Follow(next)
	assert.Equal(t, "1\n3", old.SQL("SELECT n FROM t ORDER BY n"))
}
