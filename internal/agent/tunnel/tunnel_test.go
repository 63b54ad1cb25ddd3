package tunnel

import (
	"context"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// start returns a dialer, the address of a server that echoes one byte and hangs up, and a way to
// break the tunnel.
func start(t *testing.T) (*Dialer, string, chan<- struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				_, _ = io.CopyN(c, c, 1)
			}()
		}
	}()
	cut := make(chan struct{})
	d := NewDialer(func(ctx context.Context, in io.Reader, out io.Writer) error {
		go func() {
			_ = Serve(ctx, struct {
				io.ReadCloser
				io.Writer
			}{io.NopCloser(in), out})
		}()
		select {
		case <-cut:
		case <-ctx.Done():
		}
		return nil
	})
	t.Cleanup(d.Close)
	return d, listener.Addr().String(), cut
}

func echo(t *testing.T, d *Dialer, address string) {
	c, err := d.DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	defer c.Close()
	_, err = c.Write([]byte("x"))
	require.NoError(t, err)
	got, err := io.ReadAll(c)
	require.NoError(t, err)
	require.Equal(t, "x", string(got))
}

func TestBreakIsNotMistakenForAClosedConnection(t *testing.T) {
	d, address, cut := start(t)
	echo(t, d, address)
	c, err := d.DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	cut <- struct{}{}
	_, err = c.Read(make([]byte, 1))
	require.ErrorIs(t, err, ErrBroken)
	echo(t, d, address)
}

func TestCloseInterruptsARead(t *testing.T) {
	d, address, _ := start(t)
	c, err := d.DialContext(t.Context(), "tcp", address)
	require.NoError(t, err)
	go func() { _ = c.Close() }()
	_, err = c.Read(make([]byte, 1))
	require.ErrorIs(t, err, net.ErrClosed)
}

func TestRefusalKeepsItsCause(t *testing.T) {
	d, _, _ := start(t)
	gone, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, gone.Close())
	_, err = d.DialContext(t.Context(), "tcp", gone.Addr().String())
	require.ErrorContains(t, err, "connection refused")
	require.NotErrorIs(t, err, ErrBroken)
}
