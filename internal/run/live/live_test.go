package live

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/run/secrets"
)

func TestALiveLogHoldsNoKnownSecret(t *testing.T) {
	folder, err := Open(t.TempDir())
	require.NoError(t, err)
	var known secrets.Set
	require.NoError(t, known.Add("first", []byte("known-from-the-start")))
	logs := &Logs{folder: folder, dir: "s", secrets: &known, pending: map[string][]byte{}, files: map[string]*os.File{}}
	file := filepath.Join(folder.Dir(), "s/logs/a.log")
	after := func(text string) string {
		logs.Append("logs/a.log", []byte(text))
		logs.flush()
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		return string(data)
	}

	require.Equal(t, "a learnt-only-later\n", after("a learnt-only-later\nb known-from"), "half a line waits for the rest")
	require.Equal(t, "a learnt-only-later\nb [REDACTED]\n", after("-the-start\n"))
	require.NoError(t, known.Add("second", []byte("learnt-only-later")))
	const clean = "a [REDACTED]\nb [REDACTED]\n"
	require.Equal(t, clean, after(""))
	require.Equal(t, clean, after("-----BEGIN PRIVATE KEY-----\nQUJDREVGR0hJSktMTU5PUFFS\n"), "half a key waits too")
	require.Equal(t, clean+"[REDACTED]\n\n\nc\n", after("-----END PRIVATE KEY-----\nc\n"))

	for path, mode := range map[string]os.FileMode{folder.Dir(): 0o700, file: 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm(), path)
	}
	require.NoError(t, folder.Close())
	require.NoDirExists(t, folder.Dir())
}

func TestClosingWritesWhatIsPending(t *testing.T) {
	folder, err := Open(t.TempDir())
	require.NoError(t, err)
	defer folder.Close()
	logs := folder.Logs("s", new(secrets.Set))
	logs.Append("a.log", []byte("last words\n"))
	logs.Close()
	data, err := os.ReadFile(filepath.Join(folder.Dir(), "s/a.log"))
	require.NoError(t, err)
	require.Equal(t, "last words\n", string(data))
}
