package scaling

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/scenariotest"
)

func TestOnlyAServersRefusalShowsALostMajority(t *testing.T) {
	timedOut := mongo.WriteException{WriteConcernError: &mongo.WriteConcernError{Code: codeWriteConcernTimeout}}
	require.Equal(t, evidence.Pass, scenariotest.VerdictOf(t, judgeMinorityWrite(timedOut)))
	require.Equal(t, evidence.Pass, scenariotest.VerdictOf(t, judgeMinorityWrite(mongo.CommandError{Code: mongodb.CodeNotWritablePrimary})))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeMinorityWrite(nil)))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeMinorityWrite(context.DeadlineExceeded)))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeMinorityWrite(mongo.CommandError{Code: mongodb.CodeUnauthorized})))
}
