package s3gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/assay/assay/internal/host/httpcall"
	"github.com/assay/assay/internal/host/httpserve"
)

const (
	// Port is where the gate takes S3 requests.
	Port = "8333"
	// controlAddress can be reached only from inside the gate's pod.
	controlAddress = "127.0.0.1:8334"
	requestTimeout = 30 * time.Second
)

// Main runs a gate in front of the server whose URL is the one argument, until ctx ends.
func Main(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("give the URL of the S3 server")
	}
	server, err := url.Parse(args[0])
	if err != nil {
		return err
	}
	gate := New(server)
	return httpserve.Run(ctx, &http.Server{Addr: ":" + Port, Handler: gate, ReadHeaderTimeout: requestTimeout},
		&http.Server{Addr: controlAddress, Handler: gate.Control(), ReadHeaderTimeout: requestTimeout})
}

// Control serves a Client.
func (g *Gate) Control() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			var rule Rule
			if err := json.NewDecoder(r.Body).Decode(&rule); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			g.Set(rule)
		}
		_ = json.NewEncoder(w).Encode(g.Report()) // the asker is gone
	})
}

// Client controls a gate.
type Client struct{ http *http.Client }

// NewClient returns a client that dials from inside the gate's pod.
func NewClient(dial func(ctx context.Context, network, address string) (net.Conn, error)) *Client {
	return &Client{&http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}, Timeout: requestTimeout}}
}

// Set replaces the gate's rule.
func (c *Client) Set(ctx context.Context, rule Rule) error {
	body, _ := json.Marshal(rule) // no field can fail to encode
	_, err := c.do(ctx, http.MethodPut, body)
	return err
}

// Report returns the gate's counts.
func (c *Client) Report(ctx context.Context) (Report, error) { return c.do(ctx, http.MethodGet, nil) }

func (c *Client) do(ctx context.Context, method string, body []byte) (report Report, err error) {
	answer, err := httpcall.Request{Method: method, URL: "http://" + controlAddress, Body: body}.Do(ctx, c.http)
	if err == nil {
		err = json.Unmarshal(answer, &report)
	}
	if err != nil {
		return report, fmt.Errorf("asking the gate in front of the S3 server: %w", err)
	}
	return report, nil
}
