package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/assay/assay/internal/cluster"
)

// A lagging apiserver has one connection to the control socket, and ends with it. The connection is
// upgraded, and then carries a lagCommand and its lagReply in turn.
const lagProtocol = "assay-lagging"

type lagVerb string

const (
	lagStart  lagVerb = "start"
	lagPause  lagVerb = "pause"
	lagStopAt lagVerb = "stop-at"
	lagResume lagVerb = "resume"
)

type lagCommand struct {
	Verb    lagVerb
	Options cluster.LagOptions
	Version uint64
}

type lagReply struct{ Address, Error string }

var _ cluster.Lagger = (*Lab)(nil)

// StartLagging starts another apiserver on the lab's etcd. Several can run at once.
func (l *Lab) StartLagging(ctx context.Context, options cluster.LagOptions) (cluster.Lagging, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://lab/lagging", nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {lagProtocol}}
	response, err := l.control.Do(request) //nolint:bodyclose // The body is the connection, which Close ends.
	if err != nil {
		return nil, err
	}
	conn, upgraded := response.Body.(io.ReadWriteCloser)
	if !upgraded {
		return nil, errors.Join(fmt.Errorf("the lab answered %s; was it started by an older assay?", response.Status), response.Body.Close())
	}
	client := &lagClient{conn: conn, replies: json.NewDecoder(conn)}
	if err := client.send(ctx, lagCommand{Verb: lagStart, Options: options}); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return client, nil
}

type lagClient struct {
	address string

	mu      sync.Mutex
	conn    io.ReadWriteCloser
	replies *json.Decoder
}

// send gives up the connection, and so the apiserver, if ctx ends before the reply.
func (c *lagClient) send(ctx context.Context, order lagCommand) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer context.AfterFunc(ctx, func() { _ = c.conn.Close() })()
	var reply lagReply
	if err = json.NewEncoder(c.conn).Encode(order); err == nil {
		err = c.replies.Decode(&reply)
	}
	if err == nil && reply.Error != "" {
		err = errors.New(reply.Error)
	}
	if err != nil {
		return fmt.Errorf("lagging apiserver: %s: %w", order.Verb, errors.Join(context.Cause(ctx), err))
	}
	if order.Verb == lagStart {
		c.address = reply.Address
	}
	return nil
}

func (c *lagClient) Address() string { return c.address }

func (c *lagClient) Pause(ctx context.Context) error { return c.send(ctx, lagCommand{Verb: lagPause}) }

func (c *lagClient) StopAt(ctx context.Context, version uint64) error {
	return c.send(ctx, lagCommand{Verb: lagStopAt, Version: version})
}

func (c *lagClient) Resume(ctx context.Context) error {
	return c.send(ctx, lagCommand{Verb: lagResume})
}

func (c *lagClient) Close() error {
	_ = c.conn.Close() // It is closed already if an order was interrupted.
	return nil
}
