package staleapiserver

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestStaleDataMustBeIntact(t *testing.T) {
	written := []staleDocument{{0, "new"}, {1, "new"}}
	assert.NoError(t, allDocuments(written, []staleDocument{{1, "new"}, {0, "new"}}))
	assert.True(t, sdk.IsViolation(allDocuments(written, nil)))
	assert.True(t, sdk.IsViolation(allDocuments(written, []staleDocument{{0, "new"}, {1, "old"}})))

	claim := check.ObjectChange{ObjectState: check.ObjectState{Resource: "persistentvolumeclaims"}}
	assert.NoError(t, claimsKept([]check.ObjectChange{claim}))
	claim.Deleting = true
	assert.True(t, sdk.IsViolation(claimsKept([]check.ObjectChange{claim})))
}

// wedged is a fixture whose operator takes requests and never finishes one.
type wedged struct{ sdk.Fixture }

func (wedged) Namespace() string                                                { return "ns" }
func (w wedged) Start(context.Context, string, sdk.Args) (sdk.Operation, error) { return w, nil }
func (wedged) Wait(context.Context) error                                       { return &sdk.Stall{For: "delete", Last: "a finalizer"} }

func wedgedCase() *staleCase {
	return newStaleCase(&sdk.T{Recorder: sdk.NewRecorder("test", scenariotest.Healthy{}, func(string) {})}, wedged{}, check.StreamingRefused)
}

func TestAWedgedOperatorHasNotConverged(t *testing.T) {
	c := wedgedCase()
	require.NoError(t, c.obeys(t.Context()))
	got := c.t.Finish(nil).Checks[0]
	assert.Equal(t, checkConverges.ID, got.ID)
	assert.Equal(t, evidence.Fail, got.Verdict)
}

// unguarded is wedged too, but has no finalizer, so its databases go when they are deleted.
type unguarded struct{ wedged }

func (u unguarded) Start(_ context.Context, operation string, _ sdk.Args) (sdk.Operation, error) {
	if operation == sdk.OpDelete {
		return scenariotest.Operation(func(context.Context) error { return nil }), nil
	}
	return u.wedged, nil
}

func TestADeleteThatNeedsNoOperatorShowsNothing(t *testing.T) {
	c := newStaleCase(wedgedCase().t, unguarded{}, check.StreamingRefused)
	require.NoError(t, c.obeys(t.Context()))
	assert.Equal(t, evidence.Fail, c.t.Finish(nil).Checks[0].Verdict)
}

func TestOneCasesPassDoesNotStandForBoth(t *testing.T) {
	c := wedgedCase()
	c.t.Record(t.Context(), evidence.Check{ID: checkDataIntact.ID, Verdict: evidence.Pass})
	c.admitUnmade(t.Context(), checkDataIntact)
	assert.Equal(t, evidence.Inconclusive, c.t.Finish(nil).Checks[0].Verdict)
}

func TestAnEndedTraceTakesNothingMore(t *testing.T) {
	c := wedgedCase()
	c.proxy = deadProxy()
	c.record.Trace = trace.Trace{{Seq: 1, Mark: trace.MarkStart}}
	require.ErrorContains(t, c.fetchTrace(t.Context()), "it asked")
	c.record.Trace = append(c.record.Trace, trace.Entry{Seq: 2, Mark: trace.MarkEnd})
	require.NoError(t, c.fetchTrace(t.Context()))
}

func deadProxy() *apiproxy.Client {
	return apiproxy.NewClient(func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("it asked") })
}

func TestADeadProxyIsNotTheOperatorsFault(t *testing.T) {
	c := wedgedCase()
	c.proxy = deadProxy()
	err := c.converged(t.Context())
	assert.ErrorContains(t, err, "the trace was lost")
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))

	require.NoError(t, c.obeys(t.Context()))
	got := c.t.Finish(nil).Checks[0]
	assert.Equal(t, evidence.Inconclusive, got.Verdict)
	assert.Contains(t, got.Observed, "reach the API proxy")
}

// asked is a fixture that notes the request it is given, and goes no further.
type asked struct {
	wedged
	args *sdk.Args
}

func (a asked) Start(_ context.Context, _ string, args sdk.Args) (sdk.Operation, error) {
	*a.args = args
	return a, nil
}

func TestTheNewDatabaseIsLargerThanTheOld(t *testing.T) {
	var created sdk.Args
	c := newStaleCase(wedgedCase().t, asked{args: &created}, check.StreamingRefused)
	old := c.args
	require.ErrorAs(t, c.recreate(t.Context()), new(*sdk.Stall))
	assert.Greater(t, created.Members, old.Members)
	assert.Equal(t, created, c.args, "the later steps address the new database")
}
