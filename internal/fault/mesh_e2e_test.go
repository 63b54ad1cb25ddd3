//go:build e2e

package fault

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// testMeshPartition has the scripted Chaos Mesh say the same each time, while Assay's own partition
// decides what really happens to the packets.
func testMeshPartition(t *testing.T, rs *replicaSet) {
	victim := (rs.awaitWhole(t) + 1) % 3
	target, peers := rs.targets[victim], rs.peersOf(victim)
	scripted, own := newScriptedMesh(t), rs.injector(t.Context(), t, time.Minute)
	config := rs.config
	config.Conn, config.Maker, config.Deadline = scripted.before(config.Conn), ByChaosMesh, shortDeadline
	in := NewInjector(t.Context(), config)
	var cut *Fault
	partition := func(from []Target, onRecover func() error) *Fault {
		scripted.recover = onRecover
		scripted.inject = func() (err error) {
			cut, err = own.Partition(t.Context(), target, from)
			return err
		}
		f, err := in.Partition(t.Context(), target, peers)
		require.NoError(t, err)
		return f
	}
	lift := func() error { return cut.Heal(t.Context()) }

	f := partition(peers, lift)
	require.NoError(t, f.Confirm(t.Context()))
	require.NoError(t, f.Heal(t.Context()))
	assert.Equal(t, "chaos-mesh", rs.lastRecord().Injector)
	assert.Regexp(t, `answer pod db-.\nstart: .*\nheld: .*gets no answer from.*\nend: .*recovered.*answer pod`, strings.Join(rs.lastRecord().Proofs, "\n"))

	f = partition(peers[:1], nothing)
	require.ErrorContains(t, f.Confirm(t.Context()), "still answer")
	require.ErrorContains(t, f.Heal(t.Context()), "gets no answer from", "it was called recovered, and a peer is still cut off")
	require.NoError(t, errors.Join(lift(), own.Close()))

	assert.Zero(t, scripted.left())
	rs.awaitWhole(t)
	rs.awaitNoAgents(t)
}
