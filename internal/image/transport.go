package image

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// stallLimit ends a transfer in which nothing moves. A slow one may take as long as it needs.
var stallLimit = 5 * time.Minute

func watchedTransport() remote.Option {
	transport, limit := remote.DefaultTransport.(*http.Transport).Clone(), stallLimit
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, limit}, nil
	}
	return remote.WithTransport(transport)
}

// watchedConn renews both deadlines at once, since an upload keeps the wait for its answer alive.
type watchedConn struct {
	net.Conn
	limit time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Write(p)
}
