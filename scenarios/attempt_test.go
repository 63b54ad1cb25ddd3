package scenarios

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// overwritten fails first as the driver does when it has lost the cause, and then with the cause.
type overwritten struct{ dialed atomic.Bool }

func (o *overwritten) DialContext(context.Context, string, string) (net.Conn, error) {
	if !o.dialed.Swap(true) {
		return nil, context.Canceled
	}
	return nil, io.EOF
}

func TestAnAttemptReportsTheCauseThatTheDriverOverwrote(t *testing.T) {
	opts := options.Client().SetHosts([]string{"127.0.0.1:1"}).SetDirect(true).SetDialer(&overwritten{})
	require.ErrorIs(t, attempt(t.Context(), opts, "db", ping), io.EOF)
}
