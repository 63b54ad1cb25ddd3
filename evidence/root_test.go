//go:build e2e

package evidence

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEvidenceBelongsToTheUserOfSudo(t *testing.T) {
	require.Zero(t, os.Geteuid(), "this test needs root")
	t.Setenv("SUDO_UID", "1234")
	t.Setenv("SUDO_GID", "5678")
	existing := t.TempDir()
	failedRun(t, filepath.Join(existing, "new", "out"))

	require.NoError(t, filepath.Walk(existing, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		stat := info.Sys().(*syscall.Stat_t)
		if path == existing {
			assert.Zero(t, stat.Uid, "what was there before keeps its owner")
		} else {
			assert.Equal(t, [2]uint32{1234, 5678}, [2]uint32{stat.Uid, stat.Gid}, path)
		}
		return nil
	}))
}

func TestVerdictsSurviveAFullDisk(t *testing.T) {
	// The test runs itself again in a mount namespace, so that its file system cannot outlive it.
	const variable = "ASSAY_TEST_SMALL_DISK"
	disk := os.Getenv(variable)
	if disk == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		child.Env = append(os.Environ(), variable+"="+t.TempDir())
		child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		output, err := child.CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Contains(t, string(output), "--- PASS")
		return
	}
	require.NoError(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=4m"))
	fill := func(name string) {
		require.ErrorIs(t, os.WriteFile(filepath.Join(disk, name), make([]byte, 4<<20), 0o644), syscall.ENOSPC)
	}
	out := filepath.Join(disk, "out")
	w := begin(t, out, "a")
	fill("filler")
	require.ErrorIs(t, w.WriteFile("a/log", []byte("text")), syscall.ENOSPC)
	require.NoError(t, w.WriteScenario(scenarioWith("a", Pass)))
	require.ErrorIs(t, w.WriteFile("a/late", []byte("text")), syscall.ENOSPC, "the reserve is not for logs")
	run := seal(t, w)
	assert.Equal(t, Inconclusive, run.Verdict)
	assert.Len(t, run.Problems, 2)

	// A start record that spans pages is really torn.
	fill("more")
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprintf("%0100d", i))
	}
	_, err := Begin(out, Attempt{Scenarios: many})
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.NotRegexp(t, "\n$", string(readFile(t, out, attemptsFile)))
	require.NoError(t, os.Remove(filepath.Join(disk, "filler")))
	assert.Len(t, seal(t, begin(t, out)).Earlier, 1)
}
