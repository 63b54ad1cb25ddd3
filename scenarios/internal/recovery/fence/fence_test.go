package fence

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

var (
	errNoLogin   = driver.Error{Code: mongoclient.CodeAuthenticationFailed}
	errForbidden = mongo.CommandError{Code: mongoclient.CodeUnauthorized}
	errUnrelated = errors.New("something else")
)

type noOperations struct{ sdk.Fixture }

func (noOperations) Supports(string) bool { return false }

func (noOperations) Engine() string { return evidence.EngineMongoDB }

func TestNoFenceIsOwedWithoutInspection(t *testing.T) {
	st := &sdk.T{Fixture: noOperations{}, Recorder: sdk.NewRecorder("s", scenariotest.Healthy{}, func(string) {})}
	w := &Watch{t: st, tries: []fenceTry{{loaded: true, fresh: []login{{who: "a read"}}}}}
	w.Record(t.Context(), nil)
	fenced := st.Finish(nil).Checks[0]
	require.Equal(t, Fenced.ID, fenced.ID)
	require.Equal(t, evidence.Skipped, fenced.Verdict)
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
