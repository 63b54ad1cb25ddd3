package mongodb

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/scenarios/sdk"
)

func TestACopyOfAnotherMembersDataIsNoSurvival(t *testing.T) {
	assert.NoError(t, judgeEarlierStart(nil))
	assert.True(t, sdk.IsViolation(judgeEarlierStart(mongo.ErrNoDocuments)))
	assert.Equal(t, io.EOF, judgeEarlierStart(io.EOF))
}
