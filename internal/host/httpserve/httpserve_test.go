package httpserve

import (
	"context"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNoPortStaysOpen(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := func() *http.Server { return &http.Server{Addr: taken.Addr().String(), ReadHeaderTimeout: time.Minute} }
	require.ErrorIs(t, Run(t.Context(), server()), syscall.EADDRINUSE)
	require.NoError(t, taken.Close())
	require.ErrorIs(t, Run(t.Context(), server(), server()), syscall.EADDRINUSE)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, Run(ended, server()), "the first of the two has given its port back")
}
