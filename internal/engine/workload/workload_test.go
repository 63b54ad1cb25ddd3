package workload

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/mongodb"
)

type noRoute struct{}

func (noRoute) DialContext(context.Context, string, string) (net.Conn, error) {
	return nil, errors.New("no route")
}

func TestWithoutAServerEverythingFailsAndNothingPasses(t *testing.T) {
	w, err := Start(t.Context(), mongodb.Histories{
		Options:  options.Client().SetHosts([]string{"127.0.0.1:1"}).SetDialer(noRoute{}),
		Database: "app",
	}, Config{
		Interval: time.Millisecond, Timeout: 5 * time.Millisecond,
	})
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, w.AwaitAttempts(t.Context()))

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorContains(t, w.AwaitConfirmed(ctx), "waiting for confirmed writes and reads")
	h := w.Finish(ctx, []string{"127.0.0.1:1"})
	require.NotEmpty(t, h.Operations)
	for _, op := range h.Operations {
		require.Equal(t, check.Failed, op.Outcome)
	}
	require.Contains(t, h.Final[0].Error, "waiting for a confirmed write")
	for _, got := range check.JudgeHistory(h) {
		require.Equal(t, evidence.Inconclusive, got.Verdict, got.ID)
	}
}
