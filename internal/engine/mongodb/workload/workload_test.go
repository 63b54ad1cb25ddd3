package workload

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
)

type noRoute struct{}

func (noRoute) DialContext(context.Context, string, string) (net.Conn, error) {
	return nil, errors.New("no route")
}

func TestWithoutAServerEverythingFailsAndNothingPasses(t *testing.T) {
	w, err := Start(t.Context(), Config{
		Options:  options.Client().SetHosts([]string{"127.0.0.1:1"}).SetDialer(noRoute{}),
		Database: "app", Interval: time.Millisecond, Timeout: 5 * time.Millisecond,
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
	require.Contains(t, h.Final[0].Error, "waiting for a majority write")
	for _, got := range check.JudgeHistory(h) {
		require.Equal(t, evidence.Inconclusive, got.Verdict, got.ID)
	}
}

func TestAWriteThatWasSentIsNeverFailed(t *testing.T) {
	w := &Workload{started: time.Now(), recorded: make(chan struct{})}
	for want, result := range map[check.Outcome]error{check.Confirmed: nil, check.Ambiguous: errors.New("not primary")} {
		op, _ := w.write(t.Context(), 0, func(ctx context.Context, _, _ int64) error {
			noteSent(ctx, &event.CommandStartedEvent{ConnectionID: "db-0:27017[-12]"})
			return result
		})
		require.Equal(t, want, op.Outcome)
		require.Equal(t, "db-0:27017", op.Member)
	}
	require.Len(t, w.History().Operations, 2)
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
