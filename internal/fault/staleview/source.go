// Package staleview shows an operator an out-of-date view of one resource, and watches from outside
// what the operator then does. Proxy and Observer serve both the explorer and Case, which scenarios use.
package staleview

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/cluster"
)

// Way says what serves the past.
type Way string

// The ways.
const (
	ByAPIServer Way = "apiserver"
	ByProxy     Way = "proxy"
)

// Choose returns the way that was asked for or, if none was, the most real one that the cluster has.
func Choose(asked Way, canLag bool) (Way, error) {
	switch {
	case asked == "" && canLag:
		return ByAPIServer, nil
	case asked == "":
		return ByProxy, nil
	case asked == ByProxy, asked == ByAPIServer && canLag:
		return asked, nil
	case asked == ByAPIServer:
		return "", fmt.Errorf("only the lab has a lagging apiserver; use %s", ByProxy)
	}
	return "", fmt.Errorf("%q is no source of a stale view; use %s or %s", asked, ByAPIServer, ByProxy)
}

// Source is the past of one resource. To stop it exactly after an event, call Pause before the event
// can happen and StopAt once its version is known.
type Source interface {
	Pause(ctx context.Context) error
	// StopAt returns the view under which an API proxy's callers see the resource at that version.
	StopAt(ctx context.Context, version uint64) (apiproxy.View, error)
	// Resume ends the lag for the watches that outlive the view.
	Resume(ctx context.Context) error
	Close() error
}

// Open starts a source. Only ByAPIServer needs lagger.
func Open(ctx context.Context, way Way, lagger cluster.Lagger, options cluster.LagOptions) (Source, error) {
	way, err := Choose(way, lagger != nil)
	if err != nil {
		return nil, err
	}
	if way == ByProxy {
		return proxySource{options}, nil
	}
	server, err := lagger.StartLagging(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("start a lagging apiserver: %w", err)
	}
	return serverSource{server}, nil
}

type serverSource struct{ cluster.Lagging }

func (s serverSource) StopAt(ctx context.Context, version uint64) (apiproxy.View, error) {
	return apiproxy.View{Upstream: s.Address()}, s.Lagging.StopAt(ctx, version)
}

// proxySource has nothing to pause, since the proxy reads the past from etcd's history.
type proxySource struct{ options cluster.LagOptions }

func (s proxySource) StopAt(_ context.Context, version uint64) (apiproxy.View, error) {
	return apiproxy.View{Resource: s.options.Resource.GroupResource().String(), Version: version, RefuseStreaming: s.options.RefuseStreaming}, nil
}

func (proxySource) Pause(context.Context) error  { return nil }
func (proxySource) Resume(context.Context) error { return nil }
func (proxySource) Close() error                 { return nil }
