package cluster

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestReplicaWrites(t *testing.T) {
	members := []sdk.Member{{Pod: "a"}, {Pod: "b"}}
	refused := &engine.Refusal{Reason: engine.NotPrimary, Err: io.ErrUnexpectedEOF}
	judge := func(results ...error) evidence.Verdict {
		return scenariotest.VerdictOf(t, judgeDirectWrites(members, members[0], results))
	}
	require.Equal(t, evidence.Pass, judge(nil, refused))
	require.Equal(t, evidence.Fail, judge(nil, nil))
	require.Equal(t, evidence.Inconclusive, judge(nil, io.EOF))
	require.Equal(t, evidence.Inconclusive, judge(refused, nil), "an election")
}
