//go:build e2e

package fault

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/internal/agent/tunnel"
	"github.com/assay/assay/internal/cluster/kube"
)

func testIsolation(t *testing.T, rs *replicaSet) {
	ctx, conn, target := t.Context(), rs.config.Conn, rs.targets[2]
	side := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: rs.config.Namespace, Name: "side"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "side", Image: rs.config.Image}}},
	}
	require.NoError(t, conn.Create(ctx, side))
	side = rs.awaitRunning(t, side.Name)
	spared := tunnel.NewDialer(func(ctx context.Context, in io.Reader, out io.Writer) error {
		return conn.Exec(ctx, side.Namespace, side.Name, []string{kube.AgentProgram, "tunnel"}, in, out)
	})
	defer spared.Close()

	in := rs.injector(ctx, t, 2*time.Minute)
	f, err := in.Isolate(ctx, target, Surroundings{Peers: rs.peersOf(2), Outsider: rs.dialer, Spared: spared, SparedIP: side.Status.PodIP})
	require.NoError(t, err)
	require.NoError(t, f.Confirm(ctx))
	require.Error(t, rs.run(t, 2, "ping", 1).Err())

	kill, err := in.KillContainer(ctx, target)
	require.NoError(t, err)
	require.NoError(t, kill.Heal(ctx))
	eventually(t, func(c *assert.CollectT) {
		status := kube.ContainerStatus(rs.awaitRunning(t, target.Pod), target.Container)
		require.True(c, status.Ready, "the kubelet's probe reaches the new container")
		rs.targets[2].ContainerID = status.ContainerID
	})
	require.Equal(t, corev1.ConditionFalse, readiness(rs.awaitRunning(t, target.Pod)).Status)
	require.NoError(t, f.Confirm(ctx))

	// This is what becomes of it when the harness has died: the webhook's pod ends, and another process lifts the rules.
	require.NoError(t, conn.Delete(ctx, f.mechanism.(*isolation).api.server.pod))
	eventually(t, func(c *assert.CollectT) { require.ErrorContains(c, f.Confirm(ctx), "still passes an exec on") })
	lifted, err := LiftLeft(ctx, conn, rs.agents(t))
	require.NoError(t, err)
	require.Len(t, lifted, 1)
	require.ErrorContains(t, f.Confirm(ctx), "the pod still reaches db-0")
	eventually(t, func(c *assert.CollectT) {
		require.Equal(c, corev1.ConditionTrue, readiness(rs.awaitRunning(t, target.Pod)).Status)
	})
	require.NoError(t, f.Heal(ctx))
	rs.awaitWhole(t)
	rs.awaitNoAgents(t)
}
