// Package s3gate stands between an operator and a scenario's S3 server, and holds or refuses uploads on request.
package s3gate

import (
	"bytes"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync"
)

// small is the size up to which a write is taken for a marker or a manifest, and not for data.
const small = 64 << 10

// Action is what the gate does to the uploads that a rule strikes.
type Action string

// The actions. A held upload goes on when the rule is replaced.
const (
	Pass   Action = ""
	Hold   Action = "hold"
	Refuse Action = "refuse"
)

// Rule says which uploads to strike. Reads and deletions always pass.
type Rule struct {
	Action Action `json:"action"`
	// After is how many bytes of data each client may store first. Small writes pass even beyond that,
	// so that a client can still finish an upload that lacks a part. With 0, every write is struck.
	After int64 `json:"after"`
	// Spare matches the paths of uploads that pass and are not counted.
	Spare *regexp.Regexp `json:"spare,omitempty"`
}

// Report counts uploads by their client's address.
type Report struct {
	// Struck are those that the present rule has held or refused.
	Struck map[string]int `json:"struck"`
	// Abandoned are those among them whose client hung up while they were held.
	Abandoned map[string]int `json:"abandoned"`
}

// Gate is a reverse proxy that follows one rule at a time.
type Gate struct {
	proxy *httputil.ReverseProxy

	mu      sync.Mutex
	present *period
}

// period is the time during which one rule applies.
type period struct {
	Rule
	over              chan struct{}
	stored            map[string]int64
	struck, abandoned map[string]int
}

// New returns a gate that lets everything through to server.
func New(server *url.URL) *Gate {
	g := &Gate{proxy: &httputil.ReverseProxy{
		Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			// The signature covers the host, the path and the query as the client wrote them.
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = server.Scheme, server.Host, r.In.URL.RawQuery
		},
	}}
	g.Set(Rule{})
	return g
}

// Set replaces the rule.
func (g *Gate) Set(rule Rule) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.present != nil {
		close(g.present.over)
	}
	g.present = &period{Rule: rule, over: make(chan struct{}), stored: map[string]int64{}, struck: map[string]int{}, abandoned: map[string]int{}}
}

// Report returns the counts as they stand.
func (g *Gate) Report() Report {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Report{Struck: maps.Clone(g.present.struck), Abandoned: maps.Clone(g.present.abandoned)}
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	p := g.present
	g.mu.Unlock()
	if p.Action == Pass || r.Method != http.MethodPut && r.Method != http.MethodPost || p.Spare != nil && p.Spare.MatchString(r.URL.Path) {
		g.proxy.ServeHTTP(w, r)
		return
	}
	// The server sees nothing of an upload until its fate is known.
	head, err := io.ReadAll(io.LimitReader(r.Body, max(p.After, small)+1))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	body := io.MultiReader(bytes.NewReader(head), r.Body)
	switch {
	case !g.strikes(p, client, int64(len(head))):
	case p.Action == Refuse:
		refuse(w, r)
		return
	default:
		// A server notices that a client has hung up only after the body, or by reading it.
		whole, _ := io.ReadAll(body)
		select {
		case <-p.over:
			body = bytes.NewReader(whole)
		case <-r.Context().Done():
			g.mu.Lock()
			defer g.mu.Unlock()
			p.abandoned[client]++
			return
		}
	}
	r.Body = io.NopCloser(body)
	g.proxy.ServeHTTP(w, r)
}

func (g *Gate) strikes(p *period, client string, size int64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p.After > 0 && size <= small {
		return false
	}
	if p.stored[client] += size; p.After > 0 && p.stored[client] <= p.After {
		return false
	}
	p.struck[client]++
	return true
}

// refuse reads the rest first, or the client would see a broken connection in place of the answer.
func refuse(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(http.StatusForbidden)
	_, _ = io.WriteString(w, `<?xml version="1.0" encoding="UTF-8"?><Error><Code>AccessDenied</Code><Message>Assay refuses this write on purpose.</Message></Error>`)
}
