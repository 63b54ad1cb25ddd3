//go:build e2e

package qualify_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/release/verify"
)

// explored runs explore or replay on the built-in operator. That replay exits 1 on a defect is for 'make defects'.
func explored(t *testing.T, exitCode int, args ...string) evidence.Scenario {
	out := t.TempDir()
	require.Equal(t, exitCode, start(t, assay(t), append(args, "--lab", sharedLab(t), "--out", out)...).exitCode())
	v, err := verify.Run(filepath.Join(out, "latest"))
	require.NoError(t, err)
	require.Empty(t, v.Damage)
	require.GreaterOrEqual(t, v.Rejudged, len(oracle.Definitions()))
	return v.Scenarios[0]
}

func TestExploringAShardFindsNothing(t *testing.T) {
	t.Parallel()
	s := explored(t, 0, "explore", "recreate", "--shard", "16/32")
	require.NotEmpty(t, s.Faults)
	require.Regexp(t, `^plans: [1-9]\d* tried, \d+ pruned, 0 left$`, checkOf(t, s, oracle.TriggersFired).Observed)
}

func TestReplay(t *testing.T) {
	t.Parallel()
	const saved = "../../fixtures/defects/plans/crash-between-secrets.yaml"
	t.Run("passes once the bug is fixed", func(t *testing.T) {
		require.Equal(t, evidence.Pass, checkOf(t, explored(t, 0, "replay", saved), oracle.DataIntact).Verdict)
	})
	t.Run("has no verdict if the trigger never fires", func(t *testing.T) {
		text, err := os.ReadFile(saved)
		require.NoError(t, err)
		other := filepath.Join(t.TempDir(), "plan.yaml")
		require.NoError(t, os.WriteFile(other, []byte(strings.Replace(string(text), "resource: secrets", "resource: configmaps", 1)), 0o600))
		s := explored(t, 3, "replay", other)
		require.Contains(t, checkOf(t, s, oracle.TriggersFired).Observed, "made no request to create configmaps")
		require.Empty(t, s.Faults)
	})
}
