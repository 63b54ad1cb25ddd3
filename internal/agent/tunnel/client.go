package tunnel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// ErrBroken marks a failure of the tunnel itself, which says nothing about the server behind it.
var ErrBroken = errors.New("the tunnel into the cluster broke")

// Dialer opens connections through a tunnel, which it starts when first needed and again after a break.
type Dialer struct {
	run func(ctx context.Context, in io.Reader, out io.Writer) error

	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	session *yamux.Session
}

// NewDialer returns a Dialer whose far end is started by run, which lasts as long as that end does.
func NewDialer(run func(ctx context.Context, in io.Reader, out io.Writer) error) *Dialer {
	life, end := context.WithCancel(context.Background())
	return &Dialer{run: run, life: life, end: end}
}

// Close ends the tunnel and every connection through it.
func (d *Dialer) Close() { d.end() }

func (d *Dialer) open() (*yamux.Session, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.life.Err() != nil {
		return nil, net.ErrClosed
	}
	if d.session != nil && !d.session.IsClosed() {
		return d.session, nil
	}
	near, far := net.Pipe()
	session, err := yamux.Client(near, config())
	if err != nil {
		return nil, err
	}
	d.session = session
	stop := context.AfterFunc(d.life, func() { _ = session.Close() })
	go func() {
		defer stop()
		_ = d.run(d.life, far, far) // the closed session reports the break to every user
		_ = session.Close()
	}()
	return session, nil
}

// DialContext connects to a TCP address as the far end sees it.
func (d *Dialer) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	session, err := d.open()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	stream, err := session.OpenStream()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	c := &conn{Conn: stream, session: session}
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	err = request(c, address)
	if !stop() {
		err = fmt.Errorf("dial tcp %s: %w", address, ctx.Err())
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func request(c net.Conn, address string) error {
	if _, err := io.WriteString(c, address+"\n"); err != nil {
		return err
	}
	refusal, err := readLine(c)
	if err != nil {
		return err
	}
	if refusal != "" {
		return errors.New(refusal)
	}
	return nil
}

// conn makes a stream behave like a socket: Close interrupts a read, and io.EOF means only that the
// server closed the connection.
type conn struct {
	net.Conn
	session *yamux.Session
	closed  atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	n, err := c.Conn.Read(p)
	return n, c.explain(err)
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.explain(err)
}

func (c *conn) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case c.closed.Load():
		return net.ErrClosed
	case c.session.IsClosed():
		return ErrBroken
	}
	return err
}

func (c *conn) Close() error {
	c.closed.Store(true)
	_ = c.SetDeadline(time.Now())
	return c.Conn.Close()
}
