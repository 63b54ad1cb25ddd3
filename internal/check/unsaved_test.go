package check

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func TestALostRecordingWithdrawsOnlyPasses(t *testing.T) {
	got := Unsaved([]evidence.Check{{Verdict: evidence.Pass}, {Verdict: evidence.Fail, Observed: "lost"}, {Verdict: evidence.Skipped}})
	require.Equal(t, evidence.Inconclusive, got[0].Verdict)
	require.Contains(t, got[0].Observed, "could not be saved")
	require.Equal(t, []evidence.Check{{Verdict: evidence.Fail, Observed: "lost"}, {Verdict: evidence.Skipped}}, got[1:])
}
