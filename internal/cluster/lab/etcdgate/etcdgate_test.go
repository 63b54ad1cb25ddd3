package etcdgate

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// scriptedEtcd answers a watch with revisions 5 to 7 in one batch, and then a progress notification at 9.
type scriptedEtcd struct {
	etcdserverpb.UnimplementedKVServer
	etcdserverpb.UnimplementedWatchServer
	changes chan struct{}
}

func (scriptedEtcd) Range(_ context.Context, r *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	return &etcdserverpb.RangeResponse{Kvs: []*mvccpb.KeyValue{{Key: r.GetKey(), ModRevision: 9}}}, nil
}

func (e scriptedEtcd) Watch(stream etcdserverpb.Watch_WatchServer) error {
	if _, err := stream.Recv(); err != nil {
		return err
	}
	header := &etcdserverpb.ResponseHeader{Revision: 9}
	_ = stream.Send(&etcdserverpb.WatchResponse{Header: header, Created: true})
	<-e.changes
	batch := &etcdserverpb.WatchResponse{Header: header}
	for revision := range int64(3) {
		batch.Events = append(batch.Events, &mvccpb.Event{Kv: &mvccpb.KeyValue{ModRevision: 5 + revision}})
	}
	_ = stream.Send(batch)
	return stream.Send(&etcdserverpb.WatchResponse{Header: header})
}

func connect(t *testing.T, serve func(net.Listener) error) *grpc.ClientConn {
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = serve(l) }()
	conn, err := grpc.NewClient(l.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func startGate(t *testing.T) (*Gate, *grpc.ClientConn, scriptedEtcd) {
	etcd, server := scriptedEtcd{changes: make(chan struct{})}, grpc.NewServer()
	etcdserverpb.RegisterKVServer(server, etcd)
	etcdserverpb.RegisterWatchServer(server, etcd)
	t.Cleanup(server.Stop)
	gate := New(connect(t, server.Serve), "/held/")
	t.Cleanup(gate.Close)
	return gate, connect(t, gate.Serve), etcd
}

// watchKey returns a function that reads the revisions of the next response.
func watchKey(t *testing.T, conn *grpc.ClientConn, key string) func() []int64 {
	stream, err := etcdserverpb.NewWatchClient(conn).Watch(t.Context())
	require.NoError(t, err)
	create := &etcdserverpb.WatchRequest_CreateRequest{CreateRequest: &etcdserverpb.WatchCreateRequest{Key: []byte(key)}}
	require.NoError(t, stream.Send(&etcdserverpb.WatchRequest{RequestUnion: create}))
	next := func() []int64 {
		r, err := stream.Recv()
		require.NoError(t, err)
		return revisionsOf(r.GetEvents())
	}
	next()
	return next
}

func TestTheGateStopsInsideABatch(t *testing.T) {
	gate, conn, etcd := startGate(t)
	held, other := watchKey(t, conn, "/held/"), watchKey(t, conn, "/other/")
	require.NoError(t, gate.Pause(t.Context()))
	close(etcd.changes)

	assert.Equal(t, []int64{5, 6, 7}, other())
	assert.Empty(t, other())
	read, err := etcdserverpb.NewKVClient(conn).Range(t.Context(), &etcdserverpb.RangeRequest{Key: []byte("/held/a")})
	require.NoError(t, err)
	assert.Equal(t, "/held/a", string(read.GetKvs()[0].GetKey()), "reads of the prefix stay fresh")

	require.NoError(t, gate.StopAt(6))
	assert.Equal(t, []int64{5, 6}, held())
	passed, stopped := gate.Position()
	assert.EqualValues(t, 6, passed)
	assert.True(t, stopped)
	assert.ErrorContains(t, gate.StopAt(5), "too late")
	require.NoError(t, gate.StopAt(8))
	assert.Equal(t, []int64{7}, held())
	require.NoError(t, gate.StopAt(7), "the progress notification is still held")
	gate.Resume()
	assert.Empty(t, held())
}

func TestEtcdsErrorsPassThrough(t *testing.T) {
	_, conn, _ := startGate(t)
	_, err := etcdserverpb.NewKVClient(conn).Put(t.Context(), &etcdserverpb.PutRequest{})
	assert.Equal(t, codes.Unimplemented, status.Code(err))
}

func TestPausingNeedsAWatch(t *testing.T) {
	gate, _, _ := startGate(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorContains(t, gate.Pause(ctx), "nothing watches /held/")
}
