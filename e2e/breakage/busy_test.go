//go:build slow

package breakage_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

// keepBusy fills every processor until the test ends.
func keepBusy(t *testing.T) {
	for range runtime.NumCPU() {
		spin := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
		require.NoError(t, spin.Start())
		t.Cleanup(func() { _ = spin.Wait() })
	}
}

func TestBusyCoresDoNotFailTheGoodOperator(t *testing.T) {
	keepBusy(t)
	s := emptySite(t)
	require.Contains(t, []int{0, 3}, s.start(t).exitCode())
	verdicts := s.audit(t)
	require.Len(t, verdicts, 1)
	require.NotEqual(t, evidence.Fail, verdicts[0])
}

// The agent's image stands for an operator that does nothing, so the wait is sure to run out.
func TestAWaitRunsOutOnBusyCores(t *testing.T) {
	s, args := emptySite(t), []string{"standalone", "--operator-image", "builtin:agent"}
	require.Equal(t, 1, s.start(t, args...).exitCode(), "the control, on an idle host")
	keepBusy(t)
	require.Equal(t, 3, s.start(t, args...).exitCode())
	record, err := os.ReadFile(filepath.Join(s.out, "latest", "standalone.evidence.json"))
	require.NoError(t, err)
	var scenario evidence.Scenario
	require.NoError(t, json.Unmarshal(record, &scenario))
	i := slices.IndexFunc(scenario.Checks, func(c evidence.Check) bool { return c.ID == "members.healthy" })
	require.GreaterOrEqual(t, i, 0)
	require.Equal(t, evidence.Inconclusive, scenario.Checks[i].Verdict)
	require.Contains(t, scenario.Checks[i].Observed, "other programs took")
}
