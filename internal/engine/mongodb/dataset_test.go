package mongodb

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	errForbidden = mongo.CommandError{Code: mongoclient.CodeUnauthorized}
	errInvalid   = mongo.CommandError{Code: codeValidationFailed}
)

// verdictOf is what a check makes of an error.
func verdictOf(err error) evidence.Verdict {
	switch {
	case err == nil:
		return evidence.Pass
	case sdk.IsViolation(err):
		return evidence.Fail
	}
	return evidence.Inconclusive
}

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
		assert.Equal(t, c.want, verdictOf(err), name)
	}
}

func raws(texts ...string) []bson.Raw {
	all := make([]bson.Raw, len(texts))
	for i, text := range texts {
		if err := bson.UnmarshalExtJSON([]byte(text), false, &all[i]); err != nil {
			panic(err)
		}
	}
	return all
}

func sampleContents() contents {
	return contents{
		typesCollection:     {Documents: raws(`{"_id":1,"a":1,"b":2}`)},
		validatedCollection: {Options: raws(`{"validator":{"a":1}}`)[0], Documents: raws(`{"_id":"old"}`, `{"_id":"valid"}`)},
		indexedCollection: {Documents: raws(`{"_id":1}`), Indexes: raws(
			`{"key":{"a":1,"b":1},"unique":true}`, `{"expireAfterSeconds":5}`, `{"partialFilterExpression":{"a":1}}`, `{"key":{"h":1},"hidden":true}`)},
		viewCollection:   {Type: "view", Options: raws(`{"viewOn":"indexed"}`)[0], Documents: raws(`{"_id":1}`)},
		cappedCollection: {Options: raws(`{"capped":true,"max":3}`)[0], Documents: raws(`{"_id":2}`, `{"_id":1}`)},
		seriesCollection: {Type: "timeseries", Documents: raws(`{"_id":1,"at":1,"value":2}`)},
	}
}

func TestEachDifferenceInARestoreFailsItsCheck(t *testing.T) {
	type judge = func(want, got contents) (string, error)
	validation := func(want, got contents) (string, error) { return judgeValidation(want, got, errInvalid, nil) }
	unchanged := func(want, got contents) (string, error) { return "", judgeUnchanged(want, got) }
	documents := func(texts ...string) func(*collectionState) {
		return func(c *collectionState) { c.Documents = raws(texts...) }
	}
	options := func(text string) func(*collectionState) {
		return func(c *collectionState) { c.Options = raws(text)[0] }
	}
	index := func(i int, text string) func(*collectionState) {
		return func(c *collectionState) { c.Indexes[i] = raws(text)[0] }
	}
	for name, c := range map[string]struct {
		judge      judge
		collection string
		change     func(*collectionState)
		want       evidence.Verdict
	}{
		"a wider number":         {judgeDocuments, typesCollection, documents(`{"_id":1,"a":{"$numberLong":"1"},"b":2}`), evidence.Fail},
		"reordered fields":       {judgeDocuments, typesCollection, documents(`{"_id":1,"b":2,"a":1}`), evidence.Fail},
		"the late write":         {judgeDocuments, typesCollection, documents(`{"_id":1,"a":1,"b":2}`, `{"_id":"written after the backup"}`), evidence.Fail},
		"a stray collection":     {judgeDocuments, "stray", documents(), evidence.Fail},
		"the old document gone":  {validation, validatedCollection, documents(`{"_id":"valid"}`), evidence.Fail},
		"another validator":      {validation, validatedCollection, options(`{"validator":{"a":2}}`), evidence.Fail},
		"no longer unique":       {judgeIndexes, indexedCollection, index(0, `{"key":{"a":1,"b":1}}`), evidence.Fail},
		"a reordered key":        {judgeIndexes, indexedCollection, index(0, `{"key":{"b":1,"a":1},"unique":true}`), evidence.Fail},
		"another lifetime":       {judgeIndexes, indexedCollection, index(1, `{"expireAfterSeconds":6}`), evidence.Fail},
		"no longer hidden":       {judgeIndexes, indexedCollection, index(3, `{"key":{"h":1}}`), evidence.Fail},
		"reordered options":      {judgeIndexes, indexedCollection, index(0, `{"unique":true,"key":{"a":1,"b":1}}`), evidence.Pass},
		"a wider lifetime":       {judgeIndexes, indexedCollection, index(1, `{"expireAfterSeconds":{"$numberLong":"5"}}`), evidence.Pass},
		"a view made a copy":     {judgeCollections, viewCollection, func(c *collectionState) { c.Type = "collection" }, evidence.Fail},
		"no longer capped":       {judgeCollections, cappedCollection, options(`{}`), evidence.Fail},
		"capped, out of order":   {judgeCollections, cappedCollection, documents(`{"_id":1}`, `{"_id":2}`), evidence.Fail},
		"another measurement":    {judgeCollections, seriesCollection, documents(`{"_id":1,"at":1,"value":3}`), evidence.Fail},
		"a reordered one":        {judgeCollections, seriesCollection, documents(`{"at":1,"_id":1,"value":2}`), evidence.Pass},
		"the source lost data":   {unchanged, cappedCollection, documents(`{"_id":2}`), evidence.Fail},
		"the source gained some": {unchanged, "stray", documents(), evidence.Fail},
		"it lost its indexes":    {unchanged, indexedCollection, func(c *collectionState) { c.Indexes = nil }, evidence.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := func(want, got contents) evidence.Verdict {
				_, err := c.judge(want, got)
				return verdictOf(err)
			}
			got := sampleContents()
			require.Equal(t, evidence.Pass, verdict(sampleContents(), got))
			require.Equal(t, evidence.Fail, verdict(sampleContents(), contents{}), "nothing restored")
			require.Equal(t, evidence.Inconclusive, verdict(contents{}, contents{}), "nothing to restore")
			state := got[c.collection]
			c.change(&state)
			got[c.collection] = state
			require.Equal(t, c.want, verdict(sampleContents(), got))
		})
	}
}

func TestTheValidatorMustRefuseWithItsOwnErrorBesideAControl(t *testing.T) {
	verdict := func(invalid, valid error) evidence.Verdict {
		_, err := judgeValidation(sampleContents(), sampleContents(), invalid, valid)
		return verdictOf(err)
	}
	assert.Equal(t, evidence.Fail, verdict(nil, nil))
	assert.Equal(t, evidence.Inconclusive, verdict(errForbidden, nil))
	assert.Equal(t, evidence.Inconclusive, verdict(errInvalid, errInvalid))
}

func TestALaterBackupMustKeepWhatTheFirstKept(t *testing.T) {
	index, err := bson.Marshal(bson.D{{Key: "name", Value: "by-number"}})
	require.NoError(t, err)
	indexed, view := collectionState{Indexes: []bson.Raw{index}}, collectionState{Type: "view"}
	assert.True(t, sdk.IsViolation(proven{indexes: true}.same(indexed, collectionState{})))
	assert.True(t, sdk.IsViolation(proven{options: true}.same(view, collectionState{})))
	assert.NoError(t, proven{}.same(indexed, view))
}
