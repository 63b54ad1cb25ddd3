package cgroup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	membershipV1 = `7:name=systemd:/user.slice/session-1.scope
6:devices:/
5:freezer:/
4:memory:/docker/abc/job
3:cpuset:/
2:cpu,cpuacct:/user.slice
1:rdma:/
0::/user.slice/session-1.scope
`
	mountsV1 = `30 24 0:26 / /sys/fs/cgroup ro shared:9 - tmpfs tmpfs ro,mode=755
31 30 0:27 / /sys/fs/cgroup/unified rw shared:10 - cgroup2 cgroup2 rw
32 30 0:28 / /sys/fs/cgroup/systemd rw shared:11 - cgroup cgroup rw,xattr,name=systemd
33 30 0:29 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset
34 30 0:30 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
35 30 0:31 /docker/other /mnt/other rw - cgroup cgroup rw,memory
36 30 0:31 /docker/abc /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
37 30 0:32 / /sys/fs/cgroup/freezer rw - cgroup cgroup rw,freezer
38 30 0:33 / /sys/fs/cgroup/devices rw - cgroup cgroup rw,devices
39 30 0:33 / /mnt/devices-again rw - cgroup cgroup rw,devices
`
)

func TestParentV1IsTheCallersGroupInEachHierarchy(t *testing.T) {
	g, err := parentV1(membershipV1, mountsV1)
	require.NoError(t, err)
	assert.Equal(t, []Dir{
		{"name=systemd", "/sys/fs/cgroup/systemd/user.slice/session-1.scope"},
		{"cpuset", "/sys/fs/cgroup/cpuset"},
		{"cpu,cpuacct", "/sys/fs/cgroup/cpu,cpuacct/user.slice"},
		{"memory", "/sys/fs/cgroup/memory/job"},
		{"freezer", "/sys/fs/cgroup/freezer"},
		{"devices", "/sys/fs/cgroup/devices"},
	}, g.Dirs)

	_, err = parentV1(membershipV1, strings.ReplaceAll(mountsV1, "rw,freezer", "rw"))
	assert.EqualError(t, err, `the cgroup v1 controller "freezer" is not mounted`)
}

// tree writes plain files in the shape of a cgroup filesystem.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, write(root, name, content))
	}
	return root
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func TestParentV2(t *testing.T) {
	const all = "cpuset cpu io memory pids"
	host := func(root, slice string) map[string]string {
		return map[string]string{
			"cgroup.controllers": root, "cgroup.procs": "2\n",
			"slice/cgroup.controllers": slice, "slice/cgroup.procs": "", "slice/cgroup.type": "domain",
			"slice/scope/cgroup.controllers": slice, "slice/scope/cgroup.procs": "77\n", "slice/scope/cgroup.type": "domain",
		}
	}
	for title, c := range map[string]struct {
		files     map[string]string
		own, want string
	}{
		"the slice above a login session": {host(all, "cpu memory pids"), "/slice/scope", "slice"},
		"past a slice without cpu":        {host(all, "memory pids"), "/slice/scope", ""},
		"the true root, with processes":   {host(all, all), "/", ""},
	} {
		root := tree(t, c.files)
		got, err := parentV2(root, c.own)
		require.NoError(t, err, title)
		assert.Equal(t, filepath.Join(root, c.want), got, title)
		assert.NoDirExists(t, filepath.Join(root, "init"), title)
	}

	_, err := parentV2(tree(t, host("cpu pids", "pids")), "/slice/scope")
	require.ErrorContains(t, err, "offers the controllers [cpu pids]")

	container := tree(t, map[string]string{"cgroup.controllers": all, "cgroup.procs": "1\n", "cgroup.type": "domain"})
	got, err := parentV2(container, "/")
	require.NoError(t, err)
	assert.Equal(t, container, got)
	assert.Equal(t, "1", read(t, container, "init/cgroup.procs"))
}

func TestFilesOfAV2Group(t *testing.T) {
	root := tree(t, map[string]string{"cgroup.controllers": "cpuset cpu io memory hugetlb pids rdma"})
	g := Group{V2: true, Dirs: []Dir{{Path: root}}}.Child("lab")
	dir := g.Dirs[0].Path
	require.NoError(t, g.Create())
	require.NoError(t, g.Limit(1<<30, 1.5))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "pod"), 0o755))
	g.Thaw()
	assert.Equal(t, "+cpuset +cpu +io +memory +pids", read(t, root, "cgroup.subtree_control"))
	assert.Equal(t, "1073741824", read(t, dir, "memory.max"))
	assert.Equal(t, "150000", read(t, dir, "cpu.max"))
	assert.Equal(t, "0", read(t, dir, "pod/cgroup.freeze"))

	require.NoError(t, write(dir, "cpu.stat", "user_usec 5\nusage_usec 2500000\n"))
	require.NoError(t, write(dir, "memory.current", "1000\n"))
	require.NoError(t, write(dir, "memory.stat", "anon 1\n"))
	cpu, err := g.CPU()
	require.NoError(t, err)
	assert.Equal(t, 2500*time.Millisecond, cpu)
	_, err = g.WorkingSet()
	require.ErrorContains(t, err, "no value inactive_file")
	require.NoError(t, write(dir, "memory.stat", "anon 1\ninactive_file 300\n"))
	memory, err := g.WorkingSet()
	require.NoError(t, err)
	assert.EqualValues(t, 700, memory)
}
