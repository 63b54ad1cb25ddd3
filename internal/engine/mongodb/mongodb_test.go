package mongodb

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

func TestRoundTripHasEveryTypeAndNoticesAnyChange(t *testing.T) {
	doc, err := EveryType("id")
	require.NoError(t, err)
	values, err := doc.Values()
	require.NoError(t, err)
	seen := map[bson.Type]bool{}
	for _, v := range values {
		if seen[v.Type] = true; v.Type == bson.TypeArray {
			seen[v.Array().Index(0).Type] = true
		}
	}
	for kind := bson.TypeDouble; kind <= bson.TypeDecimal128; kind++ {
		require.True(t, seen[kind], kind)
	}
	require.True(t, seen[bson.TypeMinKey] && seen[bson.TypeMaxKey])

	require.NoError(t, SameBytes(doc, slices.Clone(doc)))
	changed := slices.Clone(doc)
	changed.Lookup("binary80").Value[4] = 0 // the subtype
	err = SameBytes(doc, changed)
	require.True(t, sdk.IsViolation(err))
	require.ErrorContains(t, err, "binary80")
}

func TestAPrivilegeElsewhereFails(t *testing.T) {
	judge := func(resources ...bson.D) error {
		privileges := make([]privilege, len(resources))
		for i, resource := range resources {
			raw, err := bson.Marshal(bson.D{{Key: "resource", Value: resource}})
			require.NoError(t, err)
			require.NoError(t, bson.Unmarshal(raw, &privileges[i]))
		}
		return judgePrivileges(privileges, "app")
	}
	own := bson.D{{Key: "db", Value: "app"}}
	require.NoError(t, judge(own))
	require.Error(t, judge())
	require.False(t, sdk.IsViolation(judge()))
	for _, other := range []bson.E{{Key: "db", Value: ""}, {Key: "db", Value: "admin"}, {Key: "cluster", Value: true}, {Key: "anyResource", Value: true}} {
		require.True(t, sdk.IsViolation(judge(own, bson.D{other})), other)
	}
}

func TestDocumentsThatNoClientWritesAreForeign(t *testing.T) {
	var documents []bson.Raw
	for _, text := range []string{
		`{"_id": 1, "values": [16, 17]}`, `{"_id": "a", "values": [1]}`, `{"_id": 2, "other": 1}`, `{"_id": 3, "values": [48], "more": 1}`,
	} {
		var document bson.Raw
		require.NoError(t, bson.UnmarshalExtJSON([]byte(text), false, &document))
		documents = append(documents, document)
	}
	state := stateOf(documents)
	require.Equal(t, map[int64][]int64{1: {16, 17}}, state.Lists)
	require.Len(t, state.Foreign, 3)
}

func TestAWriteThatWasSentIsNeverFailed(t *testing.T) {
	for want, result := range map[check.Outcome]error{check.Confirmed: nil, check.Ambiguous: errors.New("not primary")} {
		member, outcome, _ := outcomeOf(t.Context(), func(ctx context.Context) error {
			noteSent(ctx, &event.CommandStartedEvent{ConnectionID: "db-0:27017[-12]"})
			return result
		})
		require.Equal(t, want, outcome)
		require.Equal(t, "db-0:27017", member)
	}
}

func TestEveryMemberAndNoOtherMustVote(t *testing.T) {
	hosts := []string{"a", "b"}
	require.NoError(t, judgeVoters(hosts, []string{"b", "a"}, 2))
	require.True(t, sdk.IsViolation(judgeVoters(hosts, setConfig{Members: []setMember{{"a", 1}, {"b", 0}}}.votes().Voters, 1)))
	require.True(t, sdk.IsViolation(judgeVoters(hosts, []string{"a", "b", "c"}, 3)))
	require.ErrorContains(t, judgeVoters(hosts, hosts, 1), "counts 1 votes")
}

func TestErrorsAreSortedByTheServersCode(t *testing.T) {
	for reason, err := range map[engine.Reason]error{
		engine.LoginRefused: mongo.CommandError{Code: mongoclient.CodeAuthenticationFailed},
		engine.Forbidden:    mongo.CommandError{Code: mongoclient.CodeUnauthorized},
		engine.NotPrimary:   mongo.CommandError{Code: mongoclient.CodeNotWritablePrimary},
		engine.Unreplicated: mongo.WriteException{WriteConcernError: &mongo.WriteConcernError{Code: codeWriteConcernTimeout}},
	} {
		require.True(t, engine.Refused(reason)(Sorted(err)), err)
	}
	require.NoError(t, Sorted(nil))
	require.NotErrorAs(t, Sorted(context.DeadlineExceeded), new(*engine.Refusal))
}
