package oracle_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/oracle/oracletest"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

const cameBack = "things/db was made again"

func TestABugThatNeedsNoFaultIsAFindingAndBlocksNothing(t *testing.T) {
	harmed := func() *oracle.Trial {
		trial := restarted(func(s *oracletest.Script) { s.Delete(claims, "data-db-0") })
		trial.CameBack, trial.Crashed = cameBack, "panic"
		return trial
	}
	e := explored(harmed(), harmed())
	e.Trials["a"].CameBack, e.Trials["a"].Bug = cameBack, cameBack
	e.Trials["b"].Crashed, e.Trials["b"].Bug = "panic", "panic"
	require.Equal(t, evidence.Fail, notPassed(e)[oracle.FaultFree])
	require.Contains(t, e.Bugs()[0].Explain("sha256:1"), "It showed in 2 of the workload's 4 runs")
	require.Equal(t, evidence.Fail, notPassed(e)[oracle.NoLiveDeletion], "the plan was still judged")
	require.Equal(t, evidence.Inconclusive, notPassed(e)[oracle.Converges], "what shows without the fault is not the fault's")
	require.Equal(t, evidence.Inconclusive, notPassed(e)[oracle.NoPanic])

	require.Contains(t, observed(explored(harmed(), harmed()), oracle.Converges), cameBack, "here it showed only after the fault")
}

func TestCountsThatWereNotComparedDoNotPass(t *testing.T) {
	e := explored(crashed(finishes))
	e.Trials["a"].CameBack, e.Trials["a"].Bug = cameBack, cameBack
	require.Equal(t, evidence.Inconclusive, notPassed(e)[oracle.SameCounts])
	require.NotContains(t, notPassed(e), oracle.SameEndState)
}

func TestABugBeforeAPlansFaultCountsUnlessTheEnvironmentBroke(t *testing.T) {
	e := explored(crashed(finishes))
	e.Trials["1"].CameBack, e.Trials["1"].Bug = cameBack, cameBack
	require.Equal(t, evidence.Fail, notPassed(e)[oracle.FaultFree])
	e.Trials["1"].Disturbed = true
	require.Empty(t, e.Bugs())
}

func TestTheFirstReleasesRecordOfLostDataStaysInconclusive(t *testing.T) {
	e := explored(crashed(finishes))
	e.Trials["a"].LostData = "20 are lost"
	require.Equal(t, evidence.Inconclusive, notPassed(e)[oracle.FaultFree])
}

func TestTheReplayOfAPlanWithoutAFault(t *testing.T) {
	e := explored(crashed(finishes))
	e.Replay, e.NoFault, e.Plans = true, true, nil
	require.NotContains(t, notPassed(e), oracle.FaultFree)
	require.Equal(t, evidence.Skipped, notPassed(e)[oracle.Converges])
	e.Trials["b"].Bug = cameBack
	require.Equal(t, evidence.Fail, notPassed(e)[oracle.FaultFree])
}

func TestAFailedWriteNeedsItsProof(t *testing.T) {
	for kind, code := range map[plan.Kind]int{plan.Conflict: http.StatusConflict, plan.ServerError: http.StatusInternalServerError, plan.LostAnswer: http.StatusOK} {
		fired := func(answered int, mark trace.Mark) error {
			s := oracletest.Begin(plan.Fault{Kind: kind, Step: 1, Write: crash.After}).Step("create").Mark(trace.MarkHold).Create("secrets", "db")
			s.Trace[len(s.Trace)-1].Code = answered
			_, err := s.Mark(mark).Release().Settle().End().Fired()
			return err
		}
		require.NoError(t, fired(code, trace.MarkFail), kind)
		require.Error(t, fired(code, trace.MarkAdvance), kind)
		require.Error(t, fired(http.StatusForbidden, trace.MarkFail), kind)
	}
}
