package workload

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine/mongodb"
)

// blackHole answers no dial, like the address of a pod that has gone.
type blackHole chan struct{}

func (b blackHole) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	select {
	case b <- struct{}{}:
	case <-ctx.Done():
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestDialsThatHangDoNotHoldUpLaterOnes(t *testing.T) {
	dials := make(blackHole)
	w, err := Start(t.Context(), mongodb.Histories{
		// Behind a load balancer the driver dials for operations alone.
		Options:  options.Client().SetHosts([]string{"127.0.0.1:1"}).SetDialer(dials).SetLoadBalanced(true).SetConnectTimeout(time.Hour),
		Database: "app",
	}, Config{
		Clients: 1, Reconnect: true, Interval: time.Millisecond, Timeout: 20 * time.Millisecond,
	})
	require.NoError(t, err)
	defer w.Close()
	for n := range 10 {
		select {
		case <-dials:
		case <-time.After(10 * time.Second):
			require.FailNow(t, "the client stopped dialling", "after %d dials", n)
		}
	}
}
