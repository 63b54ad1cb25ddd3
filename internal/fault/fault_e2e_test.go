//go:build e2e

package fault

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/workload"
	"github.com/assay/assay/internal/fault/node"
)

// shortDeadline leaves time to see a fault hold before the node lifts it.
const shortDeadline = 15 * time.Second

func TestFaultsInALab(t *testing.T) {
	if plan := os.Getenv(doomedEnv); plan != "" {
		beDoomedHarness(t, plan)
		return
	}
	rs := startReplicaSet(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *replicaSet)
	}{
		{"a wrong UID is refused", testWrongUID},
		{"cancellation heals, with a new agent if need be", testCancellation},
		{"the node's own network is refused", testHostNetwork},
		{"a fault whose guard died is unproven, and still lifted", testDeadGuard},
		{"a reconnecting client opens a connection for each operation", testReconnect},
		{"faults heal after kill -9 of the harness", testKilledHarness},
		{"faults heal after the agent's pod is deleted", testDeletedAgent},
		{"a partition by Chaos Mesh is judged by the packets", testMeshPartition},
		{"writes lost in a rollback are named", testRollback},
		{"an isolation outlasts a restart, and ends without the harness", testIsolation},
		{"a killed container and a deleted pod are replaced", testKillAndDelete},
	} {
		require.True(t, t.Run(test.name, func(t *testing.T) { test.run(t, rs) }), "the rest need a sound replica set")
	}
}

func (rs *replicaSet) injector(ctx context.Context, t *testing.T, deadline time.Duration) *Injector {
	config := rs.config
	config.Deadline = deadline
	in := NewInjector(ctx, config)
	t.Cleanup(func() { assert.NoError(t, in.Close()) })
	return in
}

func testWrongUID(t *testing.T, rs *replicaSet) {
	in := rs.injector(t.Context(), t, time.Minute)
	foreign, replaced := rs.targets[0], rs.targets[0]
	foreign.Owner, replaced.PodUID = rs.targets[1].PodUID, rs.targets[1].PodUID
	for _, target := range []Target{foreign, replaced} {
		_, err := in.Pause(t.Context(), target)
		require.ErrorIs(t, err, ErrWrongTarget)
	}
	require.Empty(t, rs.agents(t))

	// The node checks the last link for itself.
	a := newAgent(in.config, replaced)
	a.nodeName = rs.awaitRunning(t, replaced.Pod).Spec.NodeName
	for _, action := range []string{node.Hold, node.Kill} {
		_, err := a.do(t.Context(), action)
		require.ErrorContains(t, err, "not on this node")
	}
	require.NoError(t, a.remove(t.Context()))
	rs.awaitNoAgents(t)
	rs.awaitWhole(t)
}

func testHostNetwork(t *testing.T, rs *replicaSet) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: rs.config.Namespace, Name: "on-the-node"},
		Spec:       corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{Name: "main", Image: rs.config.Image}}},
	}
	require.NoError(t, rs.config.Conn.Create(t.Context(), pod))
	pod = rs.awaitRunning(t, pod.Name)
	a := newAgent(rs.injector(t.Context(), t, time.Second).config, Target{PodUID: pod.UID, ContainerID: pod.Status.ContainerStatuses[0].ContainerID})
	a.nodeName, a.request.Peers = pod.Spec.NodeName, [][]netip.Addr{{netip.MustParseAddrPort(rs.hosts[0]).Addr()}}
	_, err := a.do(t.Context(), node.Hold)
	require.ErrorContains(t, err, "shares the node's network")
	rs.deleteAgents(t)
}

func testDeadGuard(t *testing.T, rs *replicaSet) {
	victim := (rs.awaitWhole(t) + 1) % 3
	f, err := rs.injector(t.Context(), t, time.Minute).Pause(t.Context(), rs.targets[victim])
	require.NoError(t, err)
	// The lab's processes are visible from the host, and only this guard has this fault's request.
	guard := strings.Join(f.mechanism.(*held).agent.request.Args("guard"), "\x00")
	cmdlines, err := filepath.Glob("/proc/[0-9]*/cmdline")
	require.NoError(t, err)
	i := slices.IndexFunc(cmdlines, func(path string) bool {
		text, _ := os.ReadFile(path)
		return strings.Contains(string(text), guard)
	})
	require.NotEqual(t, -1, i, "no guard runs")
	pid, err := strconv.Atoi(filepath.Base(filepath.Dir(cmdlines[i])))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))

	eventually(t, func(c *assert.CollectT) { require.ErrorContains(c, f.Confirm(t.Context()), "its guard has ended") })
	require.NoError(t, f.Heal(t.Context()))
	rs.awaitWhole(t)
	rs.awaitNoAgents(t)
}

func testReconnect(t *testing.T, rs *replicaSet) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	clients, err := workload.Start(ctx, mongodb.Histories{Options: rs.options(), Database: "app"}, workload.Config{Clients: 1, Interval: time.Millisecond, Reconnect: true})
	require.NoError(t, err)
	defer clients.Close()
	require.NoError(t, clients.AwaitConfirmed(ctx))
	history := clients.Finish(ctx, rs.hosts)
	require.GreaterOrEqual(t, clients.Connections(), len(history.Confirmed(check.OpWrite))+len(history.Confirmed(check.OpRead)))
	for _, got := range check.JudgeHistory(history) {
		require.Equal(t, evidence.Pass, got.Verdict, got.Observed)
	}
}

func testCancellation(t *testing.T, rs *replicaSet) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	in := rs.injector(ctx, t, node.MaxDeadline)
	victim := (rs.awaitWhole(t) + 1) % 3
	f, err := in.Pause(ctx, rs.targets[victim])
	require.NoError(t, err)
	agents := rs.agents(t)
	require.Len(t, agents, 1)
	require.Empty(t, agents[0].Spec.Containers[0].Ports)
	require.Error(t, rs.run(t, victim, "ping", 1).Err())

	rs.deleteAgents(t)
	require.NoError(t, f.Confirm(ctx))
	cancel()
	rs.awaitWhole(t)
	rs.awaitNoAgents(t)
	require.NoError(t, in.Close())
	record := rs.lastRecord()
	require.True(t, record.End.After(record.Start))
	require.Len(t, record.Proofs, 4, "target, start, held and end")
}

// doomedPlan is what a second process injects before it is killed.
type doomedPlan struct {
	Namespace, Image string
	Targets          []Target
}

const doomedEnv = "ASSAY_TEST_DOOMED_HARNESS"

// pauseAndPartition pauses member 0 and cuts member 1 off from member 2.
func pauseAndPartition(t *testing.T, in *Injector, targets []Target) []*Fault {
	var pause *Fault
	paused := make(chan error, 1)
	go func() {
		var err error
		pause, err = in.Pause(t.Context(), targets[0])
		paused <- err
	}()
	partition, err := in.Partition(t.Context(), targets[1], targets[2:])
	require.NoError(t, err)
	require.NoError(t, <-paused)
	require.NoError(t, partition.Confirm(t.Context()))
	return []*Fault{pause, partition}
}

func (rs *replicaSet) requirePausedAndPartitioned(t *testing.T) {
	t.Helper()
	require.Error(t, rs.run(t, 0, "ping", 1).Err())
	eventually(t, func(c *assert.CollectT) {
		states := rs.states(t, 1)
		require.Len(c, states, 3, "a client still reaches the partitioned member")
		require.Contains(c, states[2], "not reachable")
	})
}

func beDoomedHarness(t *testing.T, text string) {
	var plan doomedPlan
	require.NoError(t, json.Unmarshal([]byte(text), &plan))
	config := Config{Namespace: plan.Namespace, Image: plan.Image, Deadline: shortDeadline, Record: func(evidence.Fault) {}}
	config.Conn = openLab(t)
	pauseAndPartition(t, NewInjector(t.Context(), config), plan.Targets)
	fmt.Println("injected")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func testKilledHarness(t *testing.T, rs *replicaSet) {
	plan, err := json.Marshal(doomedPlan{rs.config.Namespace, rs.config.Image, rs.targets})
	require.NoError(t, err)
	harness := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFaultsInALab$")
	harness.Env = append(os.Environ(), doomedEnv+"="+string(plan))
	_, err = harness.StdinPipe()
	require.NoError(t, err)
	pipe, err := harness.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, harness.Start())
	output := bufio.NewReader(pipe)
	line, _ := output.ReadString('\n')
	require.NoError(t, harness.Process.Kill())
	rest, _ := io.ReadAll(output)
	require.ErrorContains(t, harness.Wait(), "killed", "%s%s", line, rest)
	require.Equal(t, "injected\n", line, "%s", rest)

	rs.requirePausedAndPartitioned(t)
	rs.awaitWhole(t)
	rs.deleteAgents(t)
}

func testDeletedAgent(t *testing.T, rs *replicaSet) {
	faults := pauseAndPartition(t, rs.injector(t.Context(), t, shortDeadline), rs.targets)
	rs.deleteAgents(t)
	rs.requirePausedAndPartitioned(t)
	rs.awaitWhole(t)
	require.Empty(t, rs.agents(t), "nothing but the deadline healed them")
	for _, f := range faults {
		require.ErrorContains(t, f.Confirm(t.Context()), "no longer holds")
	}
}

func testRollback(t *testing.T, rs *replicaSet) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	primary := rs.awaitWhole(t)
	clients, err := workload.Start(ctx, mongodb.Histories{Options: rs.options(), Database: "app"}, workload.Config{})
	require.NoError(t, err)
	defer clients.Close()
	require.NoError(t, clients.AwaitConfirmed(ctx))
	careless, err := clients.Direct(ctx, rs.hosts[primary])
	require.NoError(t, err)
	defer careless.Close()

	partition, err := rs.injector(ctx, t, time.Minute).Partition(ctx, rs.targets[primary], rs.peersOf(primary))
	require.NoError(t, err)
	var doomed []check.Operation
	for range 3 {
		write, err := careless.WriteUnreplicated(ctx)
		require.NoError(t, err)
		doomed = append(doomed, write)
	}
	careful, err := careless.WriteWithin(ctx, 100*time.Millisecond)
	require.Error(t, err)
	require.Equal(t, check.Ambiguous, careful.Outcome)
	_, err = clients.AwaitWriteElsewhere(ctx, rs.hosts[primary])
	require.NoError(t, err)
	require.NoError(t, partition.Confirm(ctx))
	require.NoError(t, partition.Heal(ctx))
	require.NoError(t, clients.AwaitConfirmed(ctx))

	history := clients.Finish(ctx, rs.hosts, rs.lastRecord())
	lost := check.NoLostWrites(history)
	require.Equal(t, evidence.Fail, lost.Verdict, lost.Observed)
	require.Equal(t, 3, strings.Count(lost.Observed, "lacks 3 of"), "each member lacks those three and no other: %s", lost.Observed)
	for _, write := range doomed {
		require.Contains(t, lost.Observed, fmt.Sprintf("value %d (", write.Value))
	}
	require.Equal(t, evidence.Pass, check.EnoughTraffic(history).Verdict)
	t.Log(lost.Observed)
}

func testKillAndDelete(t *testing.T, rs *replicaSet) {
	in := rs.injector(t.Context(), t, time.Minute)
	for i, inject := range []func(context.Context, Target) (*Fault, error){in.KillContainer, in.DeletePod} {
		f, err := inject(t.Context(), rs.targets[i])
		require.NoError(t, err)
		require.NoError(t, f.Confirm(t.Context()))
		require.NoError(t, f.Heal(t.Context()))
		_, err = inject(t.Context(), rs.targets[i])
		require.ErrorIs(t, err, ErrWrongTarget, "the successor is not the target")
	}
	killed := rs.awaitRunning(t, "db-0")
	require.Equal(t, rs.targets[0].PodUID, killed.UID)
	require.EqualValues(t, 137, killed.Status.ContainerStatuses[0].LastTerminationState.Terminated.ExitCode)
	require.NotEqual(t, rs.targets[1].PodUID, rs.awaitRunning(t, "db-1").UID)
	rs.awaitNoAgents(t)
}
