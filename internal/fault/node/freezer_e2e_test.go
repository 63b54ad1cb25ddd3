//go:build e2e

package node

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The lab uses one version of cgroups. This tries the freezer of every version that the host has mounted.
func TestFreezersStopARealProcess(t *testing.T) {
	mountinfo, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	membership, err := os.ReadFile("/proc/self/cgroup")
	require.NoError(t, err)
	tried := 0
	for version, controller := range map[string]string{"v1": "freezer", "v2": ""} {
		if mounts := mountsOf(parseHierarchies(string(mountinfo)), controller); len(mounts) > 0 {
			tried++
			h := mounts[0]
			h.Dir = strings.TrimPrefix(h.Dir, nodeRoot)
			t.Run(version, func(t *testing.T) { freezeAndThaw(t, cgroupDirs([]hierarchy{h}, string(membership))[0], h.V2) })
		}
	}
	require.NotZero(t, tried, "the host has no freezer")
}

func freezeAndThaw(t *testing.T, ownCgroup string, v2 bool) {
	dir, err := os.MkdirTemp(ownCgroup, "assay-test-")
	require.NoError(t, err)
	defer func() { _ = os.Remove(dir) }()
	f, err := openFreezer(dir, v2)
	require.NoError(t, err)
	defer f.Close()

	echo := exec.Command("cat")
	in, err := echo.StdinPipe()
	require.NoError(t, err)
	out, err := echo.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, echo.Start())
	defer func() { _, _, _ = f.undo(), in.Close(), echo.Wait() }()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(echo.Process.Pid)), 0))

	require.NoError(t, f.apply(t.Context()))
	report, err := f.state()
	require.NoError(t, err)
	require.True(t, report.Holds && report.Effective, report.Detail)
	_, err = in.Write([]byte("hello\n"))
	require.NoError(t, err)
	replies := out.(*os.File)
	require.NoError(t, replies.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
	_, err = bufio.NewReader(replies).ReadString('\n')
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)

	require.NoError(t, f.undo())
	require.NoError(t, replies.SetReadDeadline(time.Now().Add(time.Minute)))
	line, err := bufio.NewReader(replies).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "hello\n", line)
	report, err = f.state()
	require.NoError(t, err)
	require.False(t, report.Holds || report.Effective, report.Detail)
}
