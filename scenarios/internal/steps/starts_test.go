package steps

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestACopyOfAnotherMembersDataIsNoSurvival(t *testing.T) {
	assert.NoError(t, judgeEarlierStart(nil))
	assert.True(t, sdk.IsViolation(judgeEarlierStart(mongo.ErrNoDocuments)))
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeEarlierStart(errors.New("timed out"))))
}
