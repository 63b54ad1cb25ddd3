package replset

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestAChangeKeepsWhatTheOperatorDoesNotManage(t *testing.T) {
	var config Config
	require.NoError(t, bson.UnmarshalExtJSON([]byte(`{"_id": "db", "version": 7, "settings": {"electionTimeoutMillis": 5000},
		"members": [{"_id": 4, "host": "a:27017", "priority": 2}, {"_id": 1, "host": "b:27017"}]}`), false, &config))

	next, err := bson.MarshalExtJSON(config.With("c").Without("b"), false, false)
	require.NoError(t, err)
	require.JSONEq(t, `{"_id": "db", "version": 9, "settings": {"electionTimeoutMillis": 5000},
		"members": [{"_id": 4, "host": "a:27017", "priority": 2}, {"_id": 5, "host": "c:27017"}]}`, string(next))
	require.True(t, config.Has("b"), "the original was changed")
}
