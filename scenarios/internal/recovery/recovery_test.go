package recovery

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

type noOperations struct{ sdk.Fixture }

func (noOperations) Supports(string) bool { return false }

func TestNoFenceIsOwedWithoutInspection(t *testing.T) {
	st := &sdk.T{Fixture: noOperations{}, Recorder: sdk.NewRecorder("s", scenariotest.Healthy{}, func(string) {})}
	w := &fenceWatch{t: st, tries: []fenceTry{{loaded: true, fresh: []login{{who: "a read"}}}}}
	w.record(t.Context(), nil)
	fenced := st.Finish(nil).Checks[0]
	require.Equal(t, checkFenced.ID, fenced.ID)
	require.Equal(t, evidence.Skipped, fenced.Verdict)
}

func TestAnAccountThatBothHadIsNotTheSources(t *testing.T) {
	admin, app := options.Credential{Username: "admin", Password: "a"}, options.Credential{Username: "app", Password: "b"}
	source := &sdk.Database{Admin: admin, Application: app}
	target := &sdk.Database{Admin: admin, Application: options.Credential{Username: "app", Password: "c"}}
	require.Equal(t, []options.Credential{app}, onlyOf(source, target))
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
		assert.Equal(t, c.want, scenariotest.VerdictOf(t, err), name)
	}
}

func TestBroughtAccountsMustAllWork(t *testing.T) {
	in, out, broken := login{}, login{answer: mongo.CommandError{Code: mongoclient.CodeAuthenticationFailed}}, login{answer: io.EOF}
	judge := func(brought, first, second, replaced login) evidence.Verdict {
		return scenariotest.VerdictOf(t, judgeBrought([]login{brought}, [2]login{first, second}, replaced))
	}
	assert.Equal(t, evidence.Pass, judge(in, in, out, out))
	assert.Equal(t, evidence.Pass, judge(in, out, in, out))
	assert.Equal(t, evidence.Fail, judge(out, in, out, out), "one is missing")
	assert.Equal(t, evidence.Fail, judge(in, out, out, out), "neither password works")
	assert.Equal(t, evidence.Fail, judge(in, in, out, in), "the old password still works")
	assert.Equal(t, evidence.Inconclusive, judge(in, broken, out, out))
	assert.Equal(t, evidence.Inconclusive, judge(in, out, broken, out))
}

var (
	errNoLogin   = driver.Error{Code: mongoclient.CodeAuthenticationFailed}
	errForbidden = mongo.CommandError{Code: mongoclient.CodeUnauthorized}
	errInvalid   = mongo.CommandError{Code: codeValidationFailed}
	errUnrelated = errors.New("something else")
)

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
				return scenariotest.VerdictOf(t, err)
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
		return scenariotest.VerdictOf(t, err)
	}
	assert.Equal(t, evidence.Fail, verdict(nil, nil))
	assert.Equal(t, evidence.Inconclusive, verdict(errForbidden, nil))
	assert.Equal(t, evidence.Inconclusive, verdict(errInvalid, errInvalid))
}

func TestOnlyAPrefixThatEndsAmongTheWritesIsAPointInTime(t *testing.T) {
	first := func(n int, without ...int) (held []int) {
		for i := -ballastDocuments; i < n; i++ {
			if !slices.Contains(without, i) {
				held = append(held, i)
			}
		}
		return held
	}
	busy := sequence{before: 4, total: 100}
	verdict := func(l sequence, held []int) evidence.Verdict {
		_, err := l.judgePrefix(held)
		return scenariotest.VerdictOf(t, err)
	}
	assert.Equal(t, evidence.Pass, verdict(busy, first(50)))
	assert.Equal(t, evidence.Fail, verdict(busy, first(50, 48)), "one collection is ahead")
	assert.Equal(t, evidence.Fail, verdict(busy, first(50, -7)), "old data is missing")
	assert.Equal(t, evidence.Fail, verdict(busy, first(3)), "older than the request")
	assert.Equal(t, evidence.Fail, verdict(busy, nil))
	assert.Equal(t, evidence.Inconclusive, verdict(busy, first(4)), "the writes began too late")
	assert.Equal(t, evidence.Inconclusive, verdict(busy, first(100)), "they ended too soon")
	assert.Equal(t, evidence.Inconclusive, verdict(sequence{before: 4, total: 10}, first(6)))
	assert.Equal(t, evidence.Inconclusive, verdict(sequence{4, 100, errUnrelated}, first(50)))

	assert.NoError(t, busy.judgeWhole(first(100)))
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, busy.judgeWhole(first(50))), "the source was rolled back")
}

func TestTheTargetMustKeepItsAccountsAndGainNone(t *testing.T) {
	verdict := func(change func(*testAccounts, *accountFindings)) evidence.Verdict {
		a := testAccounts{listed: []string{"auditor"}, changes: leastChanges}
		f := accountFindings{
			foreign: []login{{answer: errNoLogin}}, own: []login{{}}, controls: []login{{}},
			source: []string{"auditor", "source-only"}, target: []string{"auditor", "a new binding"},
		}
		change(&a, &f)
		return scenariotest.VerdictOf(t, a.judge(f))
	}
	assert.Equal(t, evidence.Pass, verdict(func(*testAccounts, *accountFindings) {}))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.foreign[0].answer = nil }))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.own[0].answer = errNoLogin }))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.target = f.source }))
	assert.Equal(t, evidence.Inconclusive, verdict(func(_ *testAccounts, f *accountFindings) { f.foreign[0].answer = errUnrelated }))
	assert.Equal(t, evidence.Inconclusive, verdict(func(_ *testAccounts, f *accountFindings) { f.controls[0].answer = errNoLogin }))
	assert.Equal(t, evidence.Inconclusive, verdict(func(a *testAccounts, _ *accountFindings) { a.changes = 0 }))
	assert.Equal(t, evidence.Skipped, verdict(func(_ *testAccounts, f *accountFindings) { f.shared = true }))
	assert.Equal(t, evidence.Fail, verdict(func(_ *testAccounts, f *accountFindings) { f.shared, f.foreign[0].answer = true, nil }))
}

func TestARestoreMustBeRefusedForItsOwnReasonAndLeaveNothingOpen(t *testing.T) {
	for _, reason := range []string{sdk.RefusedNotEmpty, sdk.RefusedDamaged} {
		verdict := func(ended error) evidence.Verdict {
			return scenariotest.VerdictOf(t, judgeRefused("it", ended, reason))
		}
		assert.Equal(t, evidence.Pass, verdict(&sdk.Refusal{Reason: reason}))
		assert.Equal(t, evidence.Fail, verdict(nil))
		assert.Equal(t, evidence.Fail, verdict(&sdk.Stall{}), "no clear condition")
		assert.Equal(t, evidence.Inconclusive, verdict(&sdk.Refusal{Reason: "other"}))
	}
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, &sdk.Refusal{}), "a refusal that no check wants")
	assert.NoError(t, judgeRemains(nil, nil))
	assert.NoError(t, judgeRemains([]string{"half"}, errNoLogin))
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, judgeRemains([]string{"half"}, nil)))
}

func TestTheStampMustBeOfTheSameMomentAsTheWrites(t *testing.T) {
	held := make([]int, ballastDocuments+40)
	for stamp, want := range map[int]evidence.Verdict{40: evidence.Pass, 38: evidence.Pass, 36: evidence.Fail, 42: evidence.Fail} {
		assert.Equal(t, want, scenariotest.VerdictOf(t, judgeStamp(held, stamp)), stamp)
	}
}

func TestTheFenceMustBeUpFromTheFirstRestoredByteToTheInspection(t *testing.T) {
	round := func(loaded, running bool, answer error) fenceTry {
		return fenceTry{loaded: loaded, empty: !loaded, running: running, fresh: []login{{answer: answer}}}
	}
	verdict := func(tries ...fenceTry) evidence.Verdict {
		_, err := judgeFence(tries)
		return scenariotest.VerdictOf(t, err)
	}
	early, during, after := round(false, true, nil), round(false, true, errNoLogin), round(true, false, errNoLogin)
	assert.Equal(t, evidence.Pass, verdict(early, during, after))
	assert.Equal(t, evidence.Fail, verdict(round(true, true, nil), during, after), "fenced late")
	assert.Equal(t, evidence.Fail, verdict(during, after, round(true, false, nil)), "lifted by itself")
	assert.Equal(t, evidence.Inconclusive, verdict(early, round(true, true, errNoLogin), after), "perhaps fenced after the load")
	assert.Equal(t, evidence.Inconclusive, verdict(early, after), "not seen during the restore")
	assert.Equal(t, evidence.Inconclusive, verdict(during, after, round(true, false, errUnrelated)))
	assert.Equal(t, evidence.Inconclusive, verdict())
}

func TestConnectionsFromBeforeTheRestoreMustStayDead(t *testing.T) {
	alive := []application.Answer{{}}
	dead := []application.Answer{{Failure: &application.Failure{Cause: application.Refused, Code: mongoclient.CodeUnauthorized}}}
	verdict := func(last []application.Answer, tries ...fenceTry) evidence.Verdict {
		_, err := judgeSessions(tries, last)
		return scenariotest.VerdictOf(t, err)
	}
	closed := fenceTry{held: dead, open: errForbidden}
	assert.Equal(t, evidence.Pass, verdict(dead, fenceTry{}, closed))
	assert.Equal(t, evidence.Fail, verdict(dead, fenceTry{held: alive, open: errForbidden}, closed), "closed late")
	assert.Equal(t, evidence.Fail, verdict(dead, fenceTry{held: dead}), "only the binding's was closed")
	assert.Equal(t, evidence.Fail, verdict(alive, closed), "revived by the inspection")
	assert.Equal(t, evidence.Inconclusive, verdict(dead, fenceTry{}))
}
