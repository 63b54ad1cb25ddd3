//go:build e2e

package lab

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// labName returns a fresh name, and ends that lab should the test leave it running.
func labName(t *testing.T) string {
	name := "test-" + strings.ToLower(rand.Text()[:8])
	t.Cleanup(func() { _ = Down(context.Background(), name) })
	return name
}

func assay(args ...string) (stdout []byte, stderr string, err error) {
	var errors bytes.Buffer
	cmd := exec.Command("../../../bin/assay", args...)
	cmd.Stderr = &errors
	stdout, err = cmd.Output()
	return stdout, errors.String(), err
}

func open(t *testing.T, name string) *Lab {
	t.Helper()
	l, err := Open(name)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

// startHarness runs a process that holds a lab, in a process group of its own as under a shell.
func startHarness(t *testing.T) (*Lab, *exec.Cmd) {
	t.Helper()
	scratch := t.TempDir()
	name := labName(t)
	cmd := exec.Command("/proc/self/exe", "hold", name, scratch)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return open(t, name), cmd
}

func TestTwoLabsAtOnceEndedByCtrlCAndByDown(t *testing.T) {
	before := hostSettings(t)
	scratch := filepath.Join(t.TempDir(), "with a space")
	name := labName(t)
	kubeconfig, stderr, err := assay("lab", "up", "--name", name, "--scratch", scratch, "--nodes", "3")
	require.NoError(t, err, stderr)
	first := newUser(t, open(t, name), kubeconfig)
	l, harness := startHarness(t)
	second := newUser(t, l, l.Kubeconfig())

	ip := first.start(guest{name: "pod", node: "node-2"}, guest{name: "third", node: "node-3", app: "third"})
	second.start(guest{name: "pod", node: "node-2"})
	assert.Equal(t, "amd64 amd64 amd64", first.get("nodes", ".items[*].status.nodeInfo.architecture"))
	assert.Equal(t, "amd64 amd64", second.get("nodes", ".items[*].status.nodeInfo.architecture"))
	assert.Equal(t, "seen as "+ip["third"], first.dial("third", ip["pod"]+":8080"))
	first.apply(policy("third", "policyTypes: [Ingress]"))
	first.reaches("pod", reach{"tcp," + ip["third"] + ":8080": false, "tcp," + ip["pod"] + ":8080": true})
	_, stderr, err = assay("run", "standalone", "--lab", name, "--nodes", "4", "--min-scratch", "0", "--out", t.TempDir())
	require.Error(t, err)
	assert.Contains(t, stderr, "needs at least 4 nodes; found: the lab "+name+" has 3")
	assert.NotContains(t, first.kubectl("get", "namespaces"), second.namespace)
	assert.Equal(t, before, hostSettings(t))
	_, stderr, err = assay("lab", "up", "--name", name)
	require.Error(t, err)
	assert.Contains(t, stderr, "is already there")
	stdout, stderr, err := assay("clean")
	require.NoError(t, err, stderr)
	assert.NotContains(t, string(stdout), name)

	made := footprintOf(t, l)
	require.NoError(t, syscall.Kill(-harness.Process.Pid, syscall.SIGINT))
	made.awaitGone(t)
	assert.Contains(t, first.dial("pod", "localhost:8080"), "seen as")

	made = footprintOf(t, first.lab)
	_, stderr, err = assay("lab", "down", "--name", name)
	require.NoError(t, err, stderr)
	assert.Empty(t, append(made.processesLeft(), made.pathsLeft()...))
	_, err = Open(name)
	assert.ErrorIs(t, err, ErrNotRunning)
}

func TestKillDuringAPause(t *testing.T) {
	kill := func(t *testing.T, signal syscall.Signal, pids ...int) {
		for _, pid := range pids {
			require.NoError(t, syscall.Kill(pid, signal))
		}
	}
	t.Run("the harness", func(t *testing.T) {
		l, harness := startHarness(t)
		made := freezeAPod(t, l)
		kill(t, syscall.SIGKILL, -harness.Process.Pid)
		made.awaitGone(t)
	})
	t.Run("the supervisor, whose leftovers the next start removes", func(t *testing.T) {
		l, _ := startHarness(t)
		made := freezeAPod(t, l)
		kill(t, syscall.SIGKILL, supervisorOf(t, l))
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Empty(c, made.processesLeft()) }, patience, tick)
		require.NotEmpty(t, made.pathsLeft())

		// This lab loses its init process too, so nothing of it can thaw.
		l, _ = startHarness(t)
		require.Empty(t, made.pathsLeft())
		made = freezeAPod(t, l)
		supervisor := supervisorOf(t, l)
		kill(t, syscall.SIGSTOP, supervisor)
		kill(t, syscall.SIGKILL, processNamed(t, l.spec, initRole), supervisor)
		require.Eventually(t, func() bool { _, err := runningSpec(l.Name()); return err != nil }, patience, tick)
		stdout, stderr, err := assay("clean")
		require.NoError(t, err, stderr)
		assert.Contains(t, string(stdout), l.Name())
		made.awaitGone(t)
	})
}

func TestAnInterruptedStartLeavesNothing(t *testing.T) {
	options, err := testOptions(t.Context())
	require.NoError(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var made footprint
	options.Scratch, options.Name = t.TempDir(), labName(t)
	options.Prepare = func(context.Context, *rest.Config) error {
		s, err := runningSpec(options.Name)
		made = footprintOf(t, newLab(s))
		interrupt()
		return err
	}
	_, err = Start(ctx, options)
	require.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, append(made.processesLeft(), made.pathsLeft()...))
}

func TestALabReportsAFullDiskAndADeadComponent(t *testing.T) {
	options, err := testOptions(t.Context())
	require.NoError(t, err)
	options.Scratch, options.MemoryBytes, options.CPUs = t.TempDir(), 3<<30, 1.5
	require.NoError(t, syscall.Mount("tmpfs", options.Scratch, "tmpfs", 0, "size=256m"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(options.Scratch, 0)) })
	l, err := Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	u := newUser(t, l, l.Kubeconfig())

	bounds := cgroupValues(l.spec, "memory.limit_in_bytes", "cpu.cfs_quota_us", "memory.max", "cpu.max")
	assert.Subset(t, bounds, []string{"3221225472", "150000"})
	usage, err := l.Usage(t.Context())
	require.NoError(t, err)
	assert.Greater(t, usage.CPUSeconds, 0.1)
	assert.Greater(t, usage.PeakMemoryBytes, int64(50<<20))
	held, err := l.spec.Cgroup.Unreclaimable()
	require.NoError(t, err)
	assert.Greater(t, held, int64(50<<20))

	require.Equal(t, "False False", u.get("nodes", `.items[*].status.conditions[?(@.type=="DiskPressure")].status`))
	require.ErrorIs(t, os.WriteFile(filepath.Join(options.Scratch, "filler"), make([]byte, 256<<20), 0o644), syscall.ENOSPC)
	u.await("--for=condition=DiskPressure", "nodes", "--all")
	require.NoError(t, os.Remove(filepath.Join(options.Scratch, "filler")))

	require.NoError(t, l.Err())
	made := footprintOf(t, l)
	require.NoError(t, syscall.Kill(processNamed(t, l.spec, "kubelet"), syscall.SIGKILL))
	select {
	case <-l.Failed():
	case <-time.After(patience):
	}
	require.ErrorContains(t, l.Err(), "kubelet died (signal: killed)")
	assert.FileExists(t, filepath.Join(l.LogDir(), "kube-apiserver.log"))

	require.NoError(t, l.Close())
	assert.Empty(t, append(made.processesLeft(), made.pathsLeft()...))
}
