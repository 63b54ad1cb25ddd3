package scaling

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestOnlyAServersRefusalShowsALostMajority(t *testing.T) {
	timedOut := &engine.Refusal{Reason: engine.Unreplicated, Err: io.ErrUnexpectedEOF}
	require.Equal(t, evidence.Pass, scenariotest.VerdictOf(t, judgeMinorityWrite(timedOut)))
	require.Equal(t, evidence.Pass, scenariotest.VerdictOf(t, judgeMinorityWrite(&engine.Refusal{Reason: engine.NotPrimary, Err: io.ErrUnexpectedEOF})))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeMinorityWrite(nil)))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeMinorityWrite(context.DeadlineExceeded)))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeMinorityWrite(&engine.Refusal{Reason: engine.Forbidden, Err: io.ErrUnexpectedEOF})))
}

func TestARestartOfThePausedPrimaryIsNoFailover(t *testing.T) {
	paused := sdk.Member{Pod: "a", Host: "a:1"}
	for want, err := range map[evidence.Verdict]error{
		evidence.Pass:         judgeSuccessor(paused, "b:1", true),
		evidence.Skipped:      judgeSuccessor(paused, "a:1", true),
		evidence.Inconclusive: judgeSuccessor(paused, "a:1", false),
	} {
		require.Equal(t, want, scenariotest.VerdictOf(t, err))
	}
}
