// Package tunnel carries TCP connections over one stream, so that the harness can reach a
// cluster's addresses from a pod's own address. A port-forward would bypass NetworkPolicy and look
// like localhost to the server.
//
// Each stream starts with a line that names the address, answered by an empty line or by the reason
// why the pod could not connect.
package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
)

const maxLine = 1024

// Main serves a tunnel on standard input and output or, given the path of a socket, one for each connection to that.
func Main(ctx context.Context, args []string) error {
	if len(args) > 0 {
		return listen(ctx, args[0])
	}
	return Serve(ctx, struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout})
}

func listen(ctx context.Context, path string) error {
	_ = os.Remove(path) // that of a container that was killed
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil //nolint:nilerr // It was asked to end.
		} else if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			_ = Serve(ctx, conn) // the dialer reports the break
		}()
	}
}

// Serve connects each stream of transport to the address that it names, until either side ends.
func Serve(ctx context.Context, transport io.ReadWriteCloser) error {
	session, err := yamux.Server(transport, config())
	if err != nil {
		return err
	}
	for {
		stream, err := session.AcceptStreamWithContext(ctx)
		if err != nil {
			if errors.Is(err, io.EOF) || ctx.Err() != nil {
				err = nil
			}
			return err
		}
		go connect(ctx, stream)
	}
}

func connect(ctx context.Context, stream net.Conn) {
	defer stream.Close()
	address, err := readLine(stream)
	if err != nil {
		return
	}
	target, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		_, _ = io.WriteString(stream, strings.ReplaceAll(err.Error(), "\n", " ")+"\n")
		return
	}
	defer target.Close()
	if _, err := io.WriteString(stream, "\n"); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(target, stream)
		_ = target.Close()
	}()
	_, _ = io.Copy(stream, target)
}

func config() *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput = io.Discard
	// A busy host must not look like a broken tunnel; callers set their own deadlines.
	c.EnableKeepAlive = false
	c.ConnectionWriteTimeout = time.Minute
	return c
}

// readLine reads byte by byte, so that nothing after the line is taken from the stream.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for b := make([]byte, 1); len(line) < maxLine; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil {
			return "", err
		}
		if b[0] == '\n' {
			return string(line), nil
		}
	}
	return "", errors.New("header line too long")
}
