// Package released tests that what the last release accepted is still accepted. Its testdata was taken
// from that release, commit 1dfe327. Only a new release renews it, by running these tests with -snapshot.
package released

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

var renew = flag.Bool("snapshot", false, "record this tree as the released one")

// snapshot returns the file's text. With -snapshot, it first writes current to the file.
func snapshot(t *testing.T, file, current string) string {
	t.Helper()
	if *renew {
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(t, os.WriteFile(file, []byte(current), 0o644))
	}
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NotEmpty(t, text, file)
	return string(text)
}
