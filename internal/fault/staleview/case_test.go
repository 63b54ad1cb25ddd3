package staleview

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/scenarios/sdk"
)

func withDeadProxy() *Case {
	c := new(Case)
	c.proxy = &Proxy{trace: &c.record.Trace, Client: apiproxy.NewClient(func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("it asked")
	})}
	return c
}

func TestAnEndedTraceTakesNothingMore(t *testing.T) {
	c := withDeadProxy()
	c.record.Trace = trace.Trace{{Seq: 1, Mark: trace.MarkStart}}
	require.ErrorContains(t, c.proxy.FetchTrace(t.Context()), "it asked")
	c.record.Trace = append(c.record.Trace, trace.Entry{Seq: 2, Mark: trace.MarkEnd})
	require.NoError(t, c.proxy.FetchTrace(t.Context()))
}

func TestADeadProxyIsNoStall(t *testing.T) {
	c := withDeadProxy()
	c.proxy.holding = true
	for want, err := range map[string]error{
		"the trace was lost":  c.awaitTrace(t.Context(), "the operator", check.StaleCase.Recovered),
		"release the view":    c.Release(t.Context()),
		"reach the API proxy": c.Reachable(t.Context()),
	} {
		assert.ErrorContains(t, err, want)
		assert.NotErrorAs(t, err, new(*sdk.Stall))
		assert.False(t, sdk.IsViolation(err))
	}
}

func TestAViewThatWasNotStagedPassesNothing(t *testing.T) {
	var view sdk.StaleView = withDeadProxy()
	assert.ErrorContains(t, view.RestartOperator(t.Context()), "FreezeAtDelete")
	assert.ErrorContains(t, view.Release(t.Context()), "RestartOperator")
	for _, judge := range []func() (string, error){view.Served, view.NoWrongfulDelete, view.NoWrongfulWrite} {
		_, err := judge()
		require.Error(t, err)
		assert.False(t, sdk.IsViolation(err))
	}
}

func TestAClaimThatIsBeingDeletedIsHarm(t *testing.T) {
	claim := check.ObjectState{Resource: "persistentvolumeclaims", UID: "a"}
	c := &Case{record: check.StaleCase{Objects: []check.ObjectState{claim}, Changes: []check.ObjectChange{{ObjectState: claim}}}}
	assert.Empty(t, c.Observed().DeletedClaims)
	c.record.Changes[0].Deleting = true
	assert.Len(t, c.Observed().DeletedClaims, 1)
	_, err := c.NoWrongfulDelete()
	assert.True(t, sdk.IsViolation(err))
}
