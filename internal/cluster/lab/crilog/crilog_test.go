package crilog

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	stamp = "2026-01-02T03:04:05.6Z "
	shown = "2026-01-02T03:04:05.600000000Z "
)

func growing(t *testing.T, ctx context.Context, text string, follow bool) (*os.File, io.Reader) { //nolint:revive // t comes first in a helper
	file, err := os.Create(filepath.Join(t.TempDir(), "0.log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	_, err = file.WriteString(text)
	require.NoError(t, err)
	log, err := Open(ctx, file.Name(), follow)
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return file, log
}

func TestAFollowedLogEndsWithItsWriter(t *testing.T) {
	file, log := growing(t, t.Context(), stamp+"stdout F first line\n"+stamp+"stderr P pass", true)
	lines := bufio.NewReader(log)
	first, err := lines.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, shown+"first line\n", first)

	// A deleted pod's file goes, and a line that was split must come whole, or a secret in it would not be found.
	require.NoError(t, os.Remove(file.Name()))
	go func() {
		_, _ = file.WriteString("\n" + stamp + "stderr F word\n" + stamp + "stdout F \n")
		_ = file.Close()
	}()
	rest, err := io.ReadAll(lines)
	require.NoError(t, err)
	require.Equal(t, shown+"password\n"+shown+"\n", string(rest))
}

func TestALogThatIsNotWholeSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, log := growing(t, ctx, stamp+"stdout F line\n", true)
	_, err := io.ReadAll(log)
	require.ErrorIs(t, err, context.Canceled)

	for text, want := range map[string]string{stamp + "stdout F cut": "ends within a record", "no stamp at all here\n": "unknown form"} {
		file, log := growing(t, t.Context(), text, true)
		require.NoError(t, file.Close())
		_, err := io.ReadAll(log)
		require.ErrorContains(t, err, want)
	}
}

func TestWithoutFollowALogIsTakenAsItStands(t *testing.T) {
	_, log := growing(t, t.Context(), stamp+"stdout F line\n"+stamp+"std", false)
	text, err := io.ReadAll(log)
	require.NoError(t, err)
	require.Equal(t, shown+"line\n", string(text))
}
