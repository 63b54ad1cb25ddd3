package apiproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/host/httpcall"
)

// ControlAddress is where the proxy takes orders. Being loopback, it can be reached only from
// inside the proxy's pod, and so only by someone who may exec into it or forward its ports.
const ControlAddress = "127.0.0.1:8444"

// order asks for a mark in the trace and, if View is set, a new view right after it.
type order struct {
	Mark trace.Mark `json:"mark"`
	View *View      `json:"view,omitempty"`
}

// Control returns the handler that a Client talks to. It hands out certificate, the PEM that
// callers of the proxy must trust.
func (p *Proxy) Control(certificate []byte) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /certificate", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(certificate) })
	mux.HandleFunc("GET /trace", func(w http.ResponseWriter, r *http.Request) {
		after, err := strconv.ParseUint(r.URL.Query().Get("after"), 10, 64)
		if err != nil {
			http.Error(w, "after must be an entry's number", http.StatusBadRequest)
			return
		}
		_ = p.log.after(after).Write(w)
	})
	mux.HandleFunc("POST /order", func(w http.ResponseWriter, r *http.Request) {
		if err := p.handleControl(r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	return mux
}

func (p *Proxy) handleControl(body io.Reader) error {
	var o order
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		return err
	}
	if o.Mark == "" || o.Mark == trace.MarkStart || o.Mark == trace.MarkCut || o.Mark == trace.MarkFail {
		return fmt.Errorf("%q cannot be used as a mark", o.Mark)
	}
	if o.View != nil {
		if err := o.View.validate(); err != nil {
			return err
		}
	}
	p.log.add(trace.Entry{Mark: o.Mark})
	if o.View != nil {
		p.views.set(*o.View)
	}
	return nil
}

// Client is the harness's end of a proxy's control channel.
type Client struct{ http *http.Client }

// NewClient returns a client that reaches ControlAddress through dial.
func NewClient(dial func(ctx context.Context, network, address string) (net.Conn, error)) *Client {
	return &Client{http: &http.Client{Transport: &http.Transport{DialContext: dial}}}
}

// Close drops the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Certificate returns the PEM that callers of the proxy must trust.
func (c *Client) Certificate(ctx context.Context) ([]byte, error) {
	return c.do(ctx, http.MethodGet, "/certificate", nil)
}

// Trace returns the entries whose numbers are above after.
func (c *Client) Trace(ctx context.Context, after uint64) (trace.Trace, error) {
	body, err := c.do(ctx, http.MethodGet, "/trace?after="+strconv.FormatUint(after, 10), nil)
	if err != nil {
		return nil, err
	}
	return trace.Read(bytes.NewReader(body))
}

// Mark adds a mark to the trace.
func (c *Client) Mark(ctx context.Context, mark trace.Mark) error {
	return c.order(ctx, order{Mark: mark})
}

// Show adds a mark to the trace and then changes the view. Watches that are open stop at a held
// version too, but stay with the apiserver that they began with.
func (c *Client) Show(ctx context.Context, mark trace.Mark, view View) error {
	return c.order(ctx, order{Mark: mark, View: &view})
}

func (c *Client) order(ctx context.Context, o order) error {
	body, err := json.Marshal(o)
	if err == nil {
		_, err = c.do(ctx, http.MethodPost, "/order", body)
	}
	return err
}

func (c *Client) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	answer, err := httpcall.Request{Method: method, URL: "http://" + ControlAddress + path, Body: body}.Do(ctx, c.http)
	if err != nil {
		return nil, fmt.Errorf("reach the API proxy: %w", err)
	}
	return answer, nil
}
