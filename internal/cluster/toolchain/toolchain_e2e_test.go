//go:build e2e

package toolchain

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The installers' own caches are warm by now, so this downloads and compiles little.
func TestSetupKilledAndThenRunTwiceAtOnce(t *testing.T) {
	assay, err := filepath.Abs("../../../bin/assay")
	require.NoError(t, err)
	cache := filepath.Join(t.TempDir(), "a cache")
	setup := func(stdout, stderr io.Writer) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), assay, "setup")
		cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), stdout, stderr
		cmd.Env = append(os.Environ(), "ASSAY_CACHE="+cache, "SUDO_UID=", "GOFLAGS=-mod=vendor", "GOWORK=/missing/go.work", "GOARCH=arm64")
		require.NoError(t, cmd.Start())
		return cmd
	}

	killed := setup(nil, nil)
	require.Eventually(t, func() bool { return labPart(cache).lacks(".") == nil }, 10*time.Minute, 5*time.Millisecond)
	require.NoError(t, killed.Process.Kill())
	require.Error(t, killed.Wait())
	require.False(t, labPart(cache).installed())

	var out, progress [2]bytes.Buffer
	first, second := setup(&out[0], &progress[0]), setup(&out[1], &progress[1])
	require.NoError(t, first.Wait(), &progress[0])
	require.NoError(t, second.Wait(), &progress[1])
	assert.Equal(t, out[0].String(), out[1].String())
	assert.Equal(t, 7, strings.Count(progress[0].String()+progress[1].String(), "setup: installing"), "each part is installed once")

	t.Setenv("ASSAY_CACHE", cache)
	var more bytes.Buffer
	tools, err := Ensure(t.Context(), &more)
	require.NoError(t, err)
	require.Empty(t, more.String())
	for program, want := range map[string]string{"runc": "1.4.1", "kubelet": "v1.34.3", "etcd": "3.6.17", "containerd": "2.4.2"} {
		version, err := exec.Command(tools.Path(program), "--version").CombinedOutput()
		require.NoError(t, err, "%s: %s", program, version)
		assert.Contains(t, string(version), want)
	}
}

func TestUnderSudoTheCacheIsTheInvokers(t *testing.T) {
	const nobody = 65534
	dir, err := os.MkdirTemp("", "assay-sudo-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chown(dir, nobody, nobody))
	t.Setenv("SUDO_UID", "65534")
	t.Setenv("SUDO_GID", "65534")

	require.NoError(t, scriptPart(filepath.Join(dir, "cache", "tools", "part"), "touch program").ensure(t.Context(), io.Discard))
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			assert.EqualValues(t, nobody, info.Sys().(*syscall.Stat_t).Uid, path)
		}
		return err
	}))

	t.Setenv("ASSAY_CACHE", "")
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("HOME", dir)
	cache, err := CacheDir()
	require.NoError(t, err)
	assert.NotContains(t, cache, dir, "HOME is root's under sudo")
}
