package pgtest

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// service is the server that the read-write Service leads to.
type service = atomic.Pointer[Server]

// Service returns the read-write Service's host and port, which only DialContext reaches.
func (c *Cluster) Service() string { return net.JoinHostPort(ServiceName, strconv.Itoa(c.Port)) }

// Route sends the Service's new connections to a server, or with nil refuses them.
func (c *Cluster) Route(to *Server) { c.service.Store(to) }

// DialContext reaches the Service and the servers, and nothing else.
func (c *Cluster) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if address == c.Service() {
		to := c.service.Load()
		if to == nil {
			return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
		}
		address = to.Address()
	}
	if !strings.HasPrefix(address, c.network) {
		return nil, fmt.Errorf("%s is neither the Service nor a server of this cluster", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}
