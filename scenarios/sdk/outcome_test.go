package sdk_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/workload"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

type unreachable struct{}

func (unreachable) DialContext(context.Context, string, string) (net.Conn, error) {
	return nil, errors.New("no route")
}

func TestNoElectionFailsButAnInterruptionDoesNot(t *testing.T) {
	clients, err := workload.Start(t.Context(), mongodb.Histories{
		Options: options.Client().SetHosts([]string{"127.0.0.1:1"}).SetDialer(unreachable{}), Database: "app",
	}, workload.Config{
		Timeout: time.Millisecond,
	})
	require.NoError(t, err)
	defer clients.Close()
	election := func(ctx context.Context) error {
		_, err := clients.AwaitWriteElsewhere(ctx, "a")
		return err
	}
	stalled := sdk.AwaitEvent(t.Context(), "an election", 20*time.Millisecond, election)
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, stalled))
	require.ErrorContains(t, stalled, "a confirmed write on another member than a")

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, sdk.AwaitEvent(interrupted, "an election", time.Minute, election)))
}

func TestAMemberThatNeverReturnsFailsRecovery(t *testing.T) {
	err := sdk.Under(t.Context(), func() error { return nil }, &scenariotest.ScriptedFault{HealErr: &sdk.Stall{For: "a new container"}})
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err))
}
