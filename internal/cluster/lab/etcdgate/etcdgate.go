// Package etcdgate is a gRPC proxy for etcd that can hold back the watches of one key prefix. An
// apiserver behind it keeps reading and writing the present while one resource's cache lags.
package etcdgate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
)

const open = math.MaxInt64

// Gate passes everything until it is paused.
//
// To stop exactly after an event, pause before the event happens and then call StopAt with its
// revision. The event waits at the gate meanwhile, so nothing depends on who is faster.
type Gate struct {
	etcd   grpc.ClientConnInterface
	prefix []byte
	server *grpc.Server

	mu      sync.Mutex
	limit   int64 // the last revision that may pass
	passed  int64 // the last revision that did
	waiting int64 // the last revision that was made to wait
	moved   chan struct{}
	watched chan struct{}
	once    sync.Once
}

// New returns a gate for the watches of the keys that begin with prefix.
func New(etcd grpc.ClientConnInterface, prefix string) *Gate {
	g := &Gate{etcd: etcd, prefix: []byte(prefix), limit: open, moved: make(chan struct{}), watched: make(chan struct{})}
	g.server = grpc.NewServer(
		grpc.UnknownServiceHandler(g.relay),
		// An apiserver pings more often than gRPC allows by default.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 1, PermitWithoutStream: true}),
	)
	return g
}

// Serve serves etcd's API until Close.
func (g *Gate) Serve(l net.Listener) error { return g.server.Serve(l) }

// Close ends every connection.
func (g *Gate) Close() { g.server.Stop() }

// Pause lets no further change through. It first waits for a watch of the prefix to exist, since a
// cache that is filled later would begin in the present.
func (g *Gate) Pause(ctx context.Context) error {
	select {
	case <-g.watched:
	case <-ctx.Done():
		return fmt.Errorf("nothing watches %s: %w", g.prefix, context.Cause(ctx))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.move(g.passed)
	return nil
}

// StopAt lets the changes up to a revision through, and no later one.
func (g *Gate) StopAt(revision int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.passed > revision {
		return fmt.Errorf("too late to stop at revision %d: revision %d has passed", revision, g.passed)
	}
	g.move(revision)
	return nil
}

// Position returns the last revision that passed, and whether all that may pass has.
func (g *Gate) Position() (passed int64, stopped bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.passed, g.passed == g.limit || g.waiting > g.limit
}

// Resume lets everything through, beginning with what was held.
func (g *Gate) Resume() { _ = g.StopAt(open) }

func (g *Gate) move(limit int64) {
	close(g.moved)
	g.limit, g.moved = limit, make(chan struct{})
}

// admit waits until the first of some ascending revisions may pass, and returns how many of them may.
func (g *Gate) admit(ctx context.Context, revisions []int64) (int, error) {
	for {
		g.mu.Lock()
		count := slices.IndexFunc(revisions, func(r int64) bool { return r > g.limit })
		if count < 0 {
			count = len(revisions)
		}
		if count > 0 {
			g.passed = max(g.passed, revisions[count-1])
		} else {
			g.waiting = revisions[0]
		}
		moved := g.moved
		g.mu.Unlock()
		if count > 0 {
			return count, nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (g *Gate) relay(_ any, down grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(down)
	md, _ := metadata.FromIncomingContext(down.Context())
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(down.Context(), md))
	defer cancel()
	up, err := g.etcd.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method, grpc.MaxCallRecvMsgSize(math.MaxInt32))
	if err != nil {
		return err
	}
	if method == etcdserverpb.Watch_Watch_FullMethodName {
		return g.relayWatch(down, up)
	}
	// An Empty keeps the fields that it does not know, which is all of them.
	go func() {
		_ = pump(down, func(m *emptypb.Empty) error { return up.SendMsg(m) })
		_ = up.CloseSend()
	}()
	return pump(up, func(m *emptypb.Empty) error { return down.SendMsg(m) })
}

// relayWatch holds a whole stream once it has a watch of the prefix, because a progress notification
// speaks for every watch on its stream. An apiserver gives each resource's cache a stream of its own.
func (g *Gate) relayWatch(down grpc.ServerStream, up grpc.ClientStream) error {
	var held atomic.Bool
	go func() {
		_ = pump(down, func(r *etcdserverpb.WatchRequest) error {
			if bytes.HasPrefix(r.GetCreateRequest().GetKey(), g.prefix) {
				held.Store(true)
				g.once.Do(func() { close(g.watched) })
			}
			return up.SendMsg(r)
		})
		_ = up.CloseSend()
	}()
	return pump(up, func(r *etcdserverpb.WatchResponse) error {
		if !held.Load() || r.GetCreated() || r.GetCanceled() {
			return down.SendMsg(r)
		}
		return g.send(down, r)
	})
}

// send passes a response on as the gate allows, in parts if the limit falls inside it.
func (g *Gate) send(down grpc.ServerStream, r *etcdserverpb.WatchResponse) error {
	events := r.GetEvents()
	if len(events) == 0 {
		// A progress notification would tell the cache that it is up to date.
		if _, err := g.admit(down.Context(), []int64{r.GetHeader().GetRevision()}); err != nil {
			return err
		}
		return down.SendMsg(r)
	}
	for len(events) > 0 {
		count, err := g.admit(down.Context(), revisionsOf(events))
		if err != nil {
			return err
		}
		part := &etcdserverpb.WatchResponse{Header: r.GetHeader(), WatchId: r.GetWatchId(), Events: events[:count]}
		if err := down.SendMsg(part); err != nil {
			return err
		}
		events = events[count:]
	}
	return nil
}

func revisionsOf(events []*mvccpb.Event) []int64 {
	revisions := make([]int64, len(events))
	for i, e := range events {
		revisions[i] = e.GetKv().GetModRevision()
	}
	return revisions
}

// pump hands each message of a stream to send, until the stream ends.
func pump[M any](from interface{ RecvMsg(any) error }, send func(*M) error) error {
	for {
		m := new(M)
		if err := from.RecvMsg(m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := send(m); err != nil {
			return err
		}
	}
}
