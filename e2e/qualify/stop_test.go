//go:build e2e

package qualify_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab"
)

// TestAFullDiskGivesNoVerdict fills the lab's filesystem to its last byte under a running database.
func TestAFullDiskGivesNoVerdict(t *testing.T) {
	out, scratch := t.TempDir(), t.TempDir()
	// The filesystem exists only in assay's own mount namespace, and goes with it.
	p := start(t, "unshare", "--mount", "sh", "-c", `mount -t tmpfs -o size=3g scratch "$0" && exec "$@"`, scratch,
		assay(t), "run", "standalone", "--out", out, "--scratch", scratch, "--min-scratch", "2Gi")
	p.awaitStep("standalone: write and read")
	filler, err := os.Create(fmt.Sprintf("/proc/%d/root%s/filler", p.Process.Pid, scratch))
	require.NoError(t, err)
	defer filler.Close()
	for block := make([]byte, 4<<20); err == nil; {
		_, err = filler.Write(block)
	}
	require.ErrorIs(t, err, syscall.ENOSPC)

	require.Equal(t, 3, p.exitCode())
	v := intact(t, filepath.Join(out, "latest"))
	require.Equal(t, evidence.Inconclusive, v.Run.Verdict)
	require.Contains(t, strings.Join(v.Run.Problems, "\n"), "low disk")
	require.Equal(t, evidence.Inconclusive, v.Scenarios[0].Verdict)
	require.Equal(t, evidence.Pass, checkOf(t, v.Scenarios[0], "members.healthy").Verdict, "what was seen before is kept")
	require.Contains(t, v.Run.Preflight[1].Required, "2.0 GiB")
}

func TestInterruptLeavesEvidenceAndNoFixture(t *testing.T) {
	t.Parallel()
	out, vault := t.TempDir(), startVault(t)
	p := start(t, "env", vault.with(assay(t), "run", "standalone", "--out", out, "--lab", sharedLab(t), "--key", vaultKey)...)
	p.awaitStep("standalone: write and read")
	require.NoError(t, p.Process.Signal(os.Interrupt))
	require.Equal(t, 130, p.exitCode())
	t.Run("the key service still signs it", func(t *testing.T) { vault.signed(t, filepath.Join(out, "latest")) })
	v := intact(t, filepath.Join(out, "latest"))
	require.Equal(t, evidence.Inconclusive, v.Run.Verdict)
	require.Equal(t, evidence.Pass, checkOf(t, v.Scenarios[0], "cleanup.complete").Verdict)

	conn, ours := connect(t), client.MatchingLabels{kube.LabelRun: v.Run.ID}
	var pods corev1.PodList
	var grants rbacv1.ClusterRoleBindingList
	require.NoError(t, conn.List(t.Context(), &pods, ours))
	require.NoError(t, conn.List(t.Context(), &grants, ours))
	require.Empty(t, pods.Items)
	require.Empty(t, grants.Items)
}

func TestAKilledAttemptStillShows(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	p := start(t, assay(t), "run", "standalone", "--out", out, "--lab", sharedLab(t))
	p.awaitStep("start the lab")
	require.NoError(t, p.Process.Kill())
	require.Equal(t, -1, p.exitCode())

	attempts, err := os.ReadFile(filepath.Join(out, "attempts.jsonl"))
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(attempts), "\n"))
	require.Contains(t, string(attempts), `"start"`)
	runs, err := filepath.Glob(filepath.Join(out, "2*"))
	require.NoError(t, err)
	require.Len(t, runs, 1)
	verify := start(t, assay(t), "verify", runs[0])
	require.Equal(t, 1, verify.exitCode())
	require.Contains(t, verify.printed.String(), "never finished")
}

func connect(t *testing.T) *kube.Conn {
	l, err := lab.Open(sharedLab(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	conn, err := kube.Connect(l.RESTConfig())
	require.NoError(t, err)
	return conn
}
