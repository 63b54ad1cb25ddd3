package scenarios

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/evidence"
)

func TestARestoreInPlaceMustLeaveExactlyTheBackup(t *testing.T) {
	holding := func(ids ...string) (c collectionState) {
		for _, id := range ids {
			doc, err := bson.Marshal(bson.D{{Key: "_id", Value: id}})
			require.NoError(t, err)
			c.Documents = append(c.Documents, doc)
		}
		return c
	}
	backup, before := contents{"a": holding("saved")}, contents{"a": holding("old"), ownCollection: holding("mine")}
	for name, c := range map[string]struct {
		after contents
		want  evidence.Verdict
	}{
		"replaced":            {backup, evidence.Pass},
		"its own stays":       {contents{"a": holding("saved"), ownCollection: holding("mine")}, evidence.Pass},
		"nothing happened":    {before, evidence.Fail},
		"mixed":               {contents{"a": holding("old", "saved")}, evidence.Fail},
		"its own was emptied": {contents{"a": holding("saved"), ownCollection: holding()}, evidence.Fail},
		"all is lost":         {contents{}, evidence.Fail},
	} {
		_, err := judgeReplaced(backup, before, c.after)
		assert.Equal(t, c.want, verdictOf(t, err), name)
	}
}

func TestBroughtAccountsMustAllWork(t *testing.T) {
	in, out, broken := login{}, login{answer: mongo.CommandError{Code: codeAuthenticationFailed}}, login{answer: io.EOF}
	judge := func(brought, first, second, replaced login) evidence.Verdict {
		return verdictOf(t, judgeBrought([]login{brought}, [2]login{first, second}, replaced))
	}
	assert.Equal(t, evidence.Pass, judge(in, in, out, out))
	assert.Equal(t, evidence.Pass, judge(in, out, in, out))
	assert.Equal(t, evidence.Fail, judge(out, in, out, out), "one is missing")
	assert.Equal(t, evidence.Fail, judge(in, out, out, out), "neither password works")
	assert.Equal(t, evidence.Fail, judge(in, in, out, in), "the old password still works")
	assert.Equal(t, evidence.Inconclusive, judge(in, broken, out, out))
	assert.Equal(t, evidence.Inconclusive, judge(in, out, broken, out))
}
