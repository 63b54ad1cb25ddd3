package staleapiserver

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestStaleDataMustBeIntact(t *testing.T) {
	written := []engine.Record{{ID: 0, Text: "new"}, {ID: 1, Text: "new"}}
	assert.NoError(t, allDocuments(written, []engine.Record{written[1], written[0]}))
	assert.True(t, sdk.IsViolation(allDocuments(written, nil)))
	assert.True(t, sdk.IsViolation(allDocuments(written, []engine.Record{written[0], {ID: 1, Text: "old"}})))

	assert.NoError(t, claimsKept(sdk.StaleObservations{}))
	assert.True(t, sdk.IsViolation(claimsKept(sdk.StaleObservations{DeletedClaims: []string{"data"}})))
}

// wedged is a fixture whose operator takes requests and never finishes one.
type wedged struct{ sdk.Fixture }

func (wedged) Namespace() string                                                { return "ns" }
func (w wedged) Start(context.Context, string, sdk.Args) (sdk.Operation, error) { return w, nil }
func (wedged) Wait(context.Context) error                                       { return &sdk.Stall{For: "delete", Last: "a finalizer"} }

// quietView has seen no harm. lost is why its proxy does not answer.
type quietView struct {
	sdk.StaleView
	lost error
}

func (v quietView) Release(context.Context) error   { return v.lost }
func (v quietView) Reachable(context.Context) error { return v.lost }
func (quietView) Observed() sdk.StaleObservations   { return sdk.StaleObservations{} }
func (quietView) Served() (string, error)           { return "served", nil }
func (quietView) NoWrongfulDelete() (string, error) { return "none", nil }
func (quietView) NoWrongfulWrite() (string, error)  { return "none", nil }

func wedgedCase() *staleCase {
	c := newStaleCase(&sdk.T{Recorder: sdk.NewRecorder("test", scenariotest.Healthy{}, func(string) {})}, wedged{}, check.StreamingRefused)
	c.view = quietView{}
	return c
}

func TestAWedgedOperatorHasNotConverged(t *testing.T) {
	c := wedgedCase()
	require.NoError(t, c.stillWorks(t.Context()))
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
	c := wedgedCase()
	c.t.Fixture = unguarded{}
	require.NoError(t, c.stillWorks(t.Context()))
	assert.Equal(t, evidence.Fail, c.t.Finish(nil).Checks[0].Verdict)
}

func TestOneCasesPassDoesNotStandForBoth(t *testing.T) {
	c := wedgedCase()
	for _, id := range Scenario().Checks {
		c.t.Record(t.Context(), evidence.Check{ID: id, Verdict: evidence.Pass})
	}
	c.view = nil
	c.conclude(t.Context())
	for _, got := range c.t.Finish(nil).Checks {
		assert.Equal(t, evidence.Inconclusive, got.Verdict, got.ID)
	}
}

func TestADeadProxyIsNotTheOperatorsFault(t *testing.T) {
	c := wedgedCase()
	c.view = quietView{lost: errors.New("reach the API proxy")}
	err := c.converged(t.Context())
	assert.ErrorContains(t, err, "reach the API proxy")
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))

	require.NoError(t, c.stillWorks(t.Context()))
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
