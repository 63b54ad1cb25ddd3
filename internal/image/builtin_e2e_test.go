//go:build e2e

package image

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/cluster/toolchain"
)

func TestEveryBuiltinHasTheSameDigestsTwice(t *testing.T) {
	cached, fresh, from := must(Open(must(toolchain.CacheDir()))), newStore(t), Sources{BinDir: "../../bin"}
	for _, role := range Roles() {
		first, err := cached.Builtin(t.Context(), role, from)
		require.NoError(t, err)
		second, err := fresh.Builtin(t.Context(), role, from)
		require.NoError(t, err)
		assert.Equal(t, first, second)
	}
}
