// Package apiproxy stands between an operator and the apiserver. It records a trace of what the
// operator read and wrote, and on request shows it a resource as it was in the past.
//
// The proxy has no credentials: each request carries its caller's own token, or none.
package apiproxy

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/assay/assay/internal/check/trace"
)

// Proxy is the API that the operator sees.
type Proxy struct {
	handler   *httputil.ReverseProxy
	transport *http.Transport
	log       *traceLog
	views     *viewState
}

// New returns a proxy for the apiserver at upstream, a host and port, which roots must vouch for.
func New(upstream string, roots *x509.CertPool, hidden Hidden) *Proxy {
	return newProxy(upstream, roots, hidden, cacheWait)
}

func newProxy(upstream string, roots *x509.CertPool, hidden Hidden, wait time.Duration) *Proxy {
	p := &Proxy{
		log:   &traceLog{capacity: logCapacity},
		views: &viewState{changed: make(chan struct{})},
		// With its own TLS configuration a transport keeps to HTTP/1.1, which upgrades need.
		transport: &http.Transport{
			TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: 30 * time.Second,
			MaxIdleConnsPerHost: 16,
			IdleConnTimeout:     time.Minute,
		},
	}
	p.handler = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			view, _ := p.views.get()
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.Host = "https", cmp.Or(view.Upstream, upstream), ""
			// The transport then asks for gzip itself, and hands over bodies that can be read.
			r.Out.Header.Del("Accept-Encoding")
		},
		Transport:     recorder{log: p.log, views: p.views, wait: wait, next: past{views: p.views, next: hiding{hidden, p.transport}, wait: wait}},
		FlushInterval: -1,
		ErrorHandler:  failed,
		ErrorLog:      log.New(io.Discard, "", 0), // It would report every watch that a caller ends.
	}
	p.log.add(trace.Entry{Mark: trace.MarkStart})
	return p
}

// ServeHTTP passes a request on to the apiserver.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.handler.ServeHTTP(w, r) }

// Close drops the idle connections to the apiserver.
func (p *Proxy) Close() { p.transport.CloseIdleConnections() }
