//go:build e2e

package lab

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// footprint is all that a lab has on the host. Its namespaces last only as long as a process or a
// mount on the host holds them.
type footprint struct {
	// processes holds start times by PID, since a PID can be used again.
	processes map[int]string
	paths     []string
}

func footprintOf(t *testing.T, l *Lab) footprint {
	t.Helper()
	f := footprint{processes: map[int]string{}, paths: []string{l.Dir(), string(recordOf(l.Name()))}}
	for _, pid := range append(processesOf(l.spec), supervisorOf(t, l)) {
		if started := startTime(pid); started != "" {
			f.processes[pid] = started
		}
	}
	for _, dir := range l.spec.Cgroup.Dirs {
		f.paths = append(f.paths, dir.Path)
	}
	require.Greater(t, len(f.processes), 5)
	require.Equal(t, f.paths, f.pathsLeft())
	require.NotContains(t, contentOf("/proc/self/mountinfo"), filepath.Base(l.Dir()))
	return f
}

func (f footprint) processesLeft() []string {
	var left []string
	for pid, started := range f.processes {
		if startTime(pid) == started {
			left = append(left, contentOf(fmt.Sprintf("/proc/%d/stat", pid)))
		}
	}
	return left
}

func (f footprint) pathsLeft() []string {
	return slices.DeleteFunc(slices.Clone(f.paths), func(path string) bool {
		_, err := os.Stat(path)
		return os.IsNotExist(err)
	})
}

func (f footprint) awaitGone(t *testing.T) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Empty(c, append(f.processesLeft(), f.pathsLeft()...)) }, patience, tick)
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// startTime is empty for a process that has ended, reaped or not.
func startTime(pid int) string {
	stat := contentOf(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) < 20 || fields[0] == "Z" {
		return ""
	}
	return fields[19]
}

func supervisorOf(t *testing.T, l *Lab) int {
	t.Helper()
	pid, err := strconv.Atoi(contentOf(recordOf(l.Name()).file("pid")))
	require.NoError(t, err)
	return pid
}

// cgroupFiles finds the files of a name in all of a lab's cgroups.
func cgroupFiles(s spec, name string) []string {
	var files []string
	for _, dir := range s.Cgroup.Dirs {
		_ = filepath.WalkDir(dir.Path, func(path string, _ os.DirEntry, _ error) error {
			if filepath.Base(path) == name {
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}

// cgroupValues returns the words in those of the files that the lab's top cgroup has.
func cgroupValues(s spec, names ...string) []string {
	var words []string
	for _, dir := range s.Cgroup.Dirs {
		for _, name := range names {
			words = append(words, strings.Fields(contentOf(filepath.Join(dir.Path, name)))...)
		}
	}
	return words
}

func processesOf(s spec) []int {
	var pids []int
	for _, file := range cgroupFiles(s, "cgroup.procs") {
		for word := range strings.FieldsSeq(contentOf(file)) {
			if pid, err := strconv.Atoi(word); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func processNamed(t *testing.T, s spec, name string) int {
	t.Helper()
	pids := processesOf(s)
	at := slices.IndexFunc(pids, func(pid int) bool {
		program, _, _ := strings.Cut(contentOf(fmt.Sprintf("/proc/%d/cmdline", pid)), "\x00")
		return filepath.Base(program) == name
	})
	require.GreaterOrEqual(t, at, 0, "the lab has no process %s", name)
	return pids[at]
}

// freezeAPod pauses a container as the pause fault does, and returns the lab's footprint then.
func freezeAPod(t *testing.T, l *Lab) footprint {
	t.Helper()
	u := newUser(t, l, l.Kubeconfig())
	u.start(guest{name: "frozen", node: "node-1"})
	id := strings.TrimPrefix(u.get("pod/frozen", ".status.containerStatuses[0].containerID"), "containerd://")
	control, freeze, state, frozen := "freezer.state", "FROZEN", "freezer.state", "FROZEN"
	if l.spec.Cgroup.V2 {
		control, freeze, state, frozen = "cgroup.freeze", "1", "cgroup.events", "frozen 1"
	}
	files := slices.DeleteFunc(cgroupFiles(l.spec, control), func(path string) bool { return !strings.Contains(path, id) })
	require.Len(t, files, 1)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, os.WriteFile(files[0], []byte(freeze), 0o644))
		assert.Contains(c, contentOf(filepath.Join(filepath.Dir(files[0]), state)), frozen)
	}, patience, tick)
	return footprintOf(t, l)
}

// hostSettings reads what Kubernetes is known to change on a machine.
func hostSettings(t *testing.T) map[string]string {
	t.Helper()
	links, err := net.Interfaces()
	require.NoError(t, err)
	settings := map[string]string{"links": fmt.Sprint(links), "routes": contentOf("/proc/net/route")}
	for name := range kubeletSysctls {
		settings[name] = contentOf("/proc/sys/" + name)
	}
	for _, name := range []string{"net/ipv4/ip_forward", "net/ipv6/conf/all/disable_ipv6", "net/netfilter/nf_conntrack_max", "kernel/hostname"} {
		settings[name] = contentOf("/proc/sys/" + name)
	}
	for _, dir := range []string{"/var/lib/kubelet", "/var/lib/containerd", "/var/log/pods", "/opt/containerd", "/etc/cni", insideDir} {
		_, err := os.Stat(dir)
		settings[dir] = fmt.Sprint(err)
	}
	return settings
}
