//go:build e2e

package image

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/cluster/toolchain"
)

func TestEveryBuiltinHasTheSameDigestsTwice(t *testing.T) {
	tools, err := toolchain.Ensure(t.Context(), io.Discard)
	require.NoError(t, err)
	cached, fresh := must(Open(tools.Cache)), newStore(t)
	for _, role := range Roles() {
		from := Sources{Tools: tools, BinDir: "../../bin"}
		if install := OnDemand[role]; install != nil {
			from.Tools, err = install(t.Context(), tools.Cache, io.Discard)
			require.NoError(t, err)
		}
		first, err := cached.Builtin(t.Context(), role, from)
		require.NoError(t, err)
		second, err := fresh.Builtin(t.Context(), role, from)
		require.NoError(t, err)
		assert.Equal(t, first, second)
	}
}
