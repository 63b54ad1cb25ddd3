// Package httpserve runs HTTP servers for as long as a context lasts.
package httpserve

import (
	"context"
	"net"
	"net/http"
)

// Run returns when ctx ends or a server fails, and closes them all. They listen in their order, so whoever
// reaches one can count on those before it. A server with a TLSConfig serves TLS.
func Run(ctx context.Context, servers ...*http.Server) error {
	failure := make(chan error, len(servers))
	for _, s := range servers {
		listener, err := net.Listen("tcp", s.Addr)
		if err != nil {
			return err
		}
		defer listener.Close() // Close misses a listener that is not served yet.
		defer s.Close()
		go func() {
			if s.TLSConfig != nil {
				failure <- s.ServeTLS(listener, "", "")
			} else {
				failure <- s.Serve(listener)
			}
		}()
	}
	select {
	case err := <-failure:
		return err
	case <-ctx.Done():
		return nil
	}
}
