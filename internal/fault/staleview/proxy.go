// Package staleview shows an operator an out-of-date view of one resource, and watches from outside
// what the operator then does. Proxy and Observer serve both the explorer and Case, which scenarios use.
package staleview

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/assay/assay/internal/agent/apiproxy"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/scenarios/sdk"
)

// Host is a fixture that can put its operator behind an API proxy.
type Host interface {
	sdk.Fixture
	// StartAPIProxy runs a proxy until the fixture ends, and points the stopped operator at it.
	StartAPIProxy(ctx context.Context) (*apiproxy.Client, error)
	// OpenProbe returns a function that lists a resource at resourceVersion 0 through that proxy, as
	// the harness. The proxy's trace has what was served.
	OpenProbe(ctx context.Context, resource schema.GroupVersionResource) (func(context.Context) error, error)
	// OpenStale starts a source in the way that the run asks for, and says which that is.
	OpenStale(ctx context.Context, options cluster.LagOptions) (Source, Way, error)
}

// Proxy controls what an operator sees through an API proxy, and keeps track of what Finish must undo.
type Proxy struct {
	*apiproxy.Client
	host  Host
	trace *trace.Trace

	source Source
	probe  func(context.Context) error
	// frozen is the view that Restart shows.
	frozen apiproxy.View

	holding, stopped bool
	// heldAt is when the hold began, by this host's clock.
	heldAt time.Time
}

// StartProxy starts a proxy, whose trace FetchTrace appends to into. The operator must be stopped.
func StartProxy(ctx context.Context, host Host, into *trace.Trace) (*Proxy, error) {
	client, err := host.StartAPIProxy(ctx)
	if err != nil {
		return nil, err
	}
	return &Proxy{Client: client, host: host, trace: into}, nil
}

// FetchTrace gets the new entries. Those after the end mark, such as the clean-up's, are not to be judged.
func (p *Proxy) FetchTrace(ctx context.Context) error {
	var last trace.Entry
	if n := len(*p.trace); n > 0 {
		last = (*p.trace)[n-1]
	}
	if last.Mark == trace.MarkEnd {
		return nil
	}
	more, err := p.Trace(ctx, last.Seq)
	if before, _, ended := more.Cut(trace.MarkEnd); ended {
		more = more[:len(before)+1]
	}
	*p.trace = append(*p.trace, more...)
	return err
}

// PrepareRestart starts the source of the past that Pause, Freeze and Restart need.
func (p *Proxy) PrepareRestart(ctx context.Context, options cluster.LagOptions) (way Way, err error) {
	if p.source, way, err = p.host.OpenStale(ctx, options); err == nil {
		p.probe, err = p.host.OpenProbe(ctx, options.Resource)
	}
	return way, err
}

// Pause must come before the event to freeze at, since a cache cannot go back.
func (p *Proxy) Pause(ctx context.Context) error { return p.source.Pause(ctx) }

// Freeze stops the source at a version. The operator sees nothing of that until Restart.
func (p *Proxy) Freeze(ctx context.Context, version uint64) (err error) {
	p.frozen, err = p.source.StopAt(ctx, version)
	return err
}

// Restart stops the operator, calls whileStopped, starts the operator against the frozen view, and calls
// whileRunning. The harness reads the view itself at both ends, since the operator's reads may never
// show it. The view stays held.
func (p *Proxy) Restart(ctx context.Context, whileStopped, whileRunning func(context.Context) error) error {
	hold := func(ctx context.Context) error { return p.Hold(ctx, p.frozen) }
	for _, step := range []func(context.Context) error{p.StopOperator, whileStopped, hold, p.readView, p.StartOperator} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return errors.Join(whileRunning(ctx), p.readView(ctx))
}

func (p *Proxy) readView(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longWait)
	defer cancel()
	if err := p.probe(ctx); err != nil {
		return fmt.Errorf("read the held view: %w", err)
	}
	return nil
}

// advance moves a held, frozen view on to a later version.
func (p *Proxy) advance(ctx context.Context, version uint64) error {
	if p.frozen.Version != 0 {
		p.frozen.Version = version
	}
	// The mark comes before either source moves, so that the operator's reaction follows it in the trace.
	if err := p.Show(ctx, trace.MarkAdvance, p.frozen); err != nil {
		return err
	}
	return p.Freeze(ctx, version)
}

// Hold shows the operator a view until Release.
func (p *Proxy) Hold(ctx context.Context, view apiproxy.View) error {
	p.holding = true
	err := p.Show(ctx, trace.MarkHold, view)
	p.heldAt = time.Now()
	return err
}

// Holding reports whether a view has yet to be released.
func (p *Proxy) Holding() bool { return p.holding }

// Release replaces the held view with next, which is the zero View for the present.
func (p *Proxy) Release(ctx context.Context, next apiproxy.View) error {
	// The mark comes first, so that nothing fresh is traced as having been served under the stale view.
	err := p.Show(ctx, trace.MarkRelease, next)
	if p.source != nil {
		err = errors.Join(err, p.source.Resume(ctx))
	}
	p.holding = err != nil
	return err
}

// StopOperator stops the operator until StartOperator or Finish.
func (p *Proxy) StopOperator(ctx context.Context) error {
	p.stopped = true
	return p.host.StopOperator(ctx)
}

// StartOperator starts the operator behind the proxy.
func (p *Proxy) StartOperator(ctx context.Context) error {
	if err := p.host.StartOperator(ctx); err != nil {
		return err
	}
	p.stopped = false
	return nil
}

// Finish leaves a running operator with a fresh view, as the clean-up needs, and completes the trace.
func (p *Proxy) Finish(ctx context.Context) error {
	var errs []error
	if p.holding {
		errs = append(errs, p.Release(ctx, apiproxy.View{}))
	}
	if p.stopped {
		errs = append(errs, p.StartOperator(ctx))
	}
	return errors.Join(append(errs, p.Mark(ctx, trace.MarkEnd), p.FetchTrace(ctx))...)
}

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
