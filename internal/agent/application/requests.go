package application

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
)

func (a *app) options(request Request) (*options.ClientOptions, string, error) {
	b, err := load(a.root)
	if err != nil {
		return nil, "", err
	}
	return b.options(request)
}

func (a *app) trust(context.Context, Request) (Reply, error) {
	b, err := load(a.root)
	return Reply{Trust: b.trust}, err
}

func (a *app) write(ctx context.Context, request Request) (Reply, error) {
	return Reply{}, a.withDatabase(ctx, request, func(ctx context.Context, s *session) error {
		_, err := s.Collection(request.Collection).InsertOne(ctx, bson.Raw(request.Document))
		return err
	})
}

func (a *app) read(ctx context.Context, request Request) (reply Reply, err error) {
	err = a.withDatabase(ctx, request, func(ctx context.Context, s *session) (err error) {
		reply.Document, err = s.Collection(request.Collection).FindOne(ctx, bson.D{{Key: "_id", Value: request.ID}}).Raw()
		return err
	})
	return reply, err
}

// discover returns the members once each has answered, or as they stand when time runs out.
func (a *app) discover(ctx context.Context, request Request) (reply Reply, err error) {
	err = a.withDatabase(ctx, request, func(ctx context.Context, s *session) error {
		for {
			reply.Members = s.members()
			if len(reply.Members) > 0 && !slices.ContainsFunc(reply.Members, func(m Member) bool { return m.Kind == "Unknown" }) {
				return nil
			}
			select {
			case <-s.changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	return reply, err
}

// session is a new client, with what its monitors have seen.
type session struct {
	*mongo.Database
	changed chan struct{}

	mu       sync.Mutex
	servers  []event.ServerDescription
	verified map[string]bool
}

// withDatabase ends at once on a certificate that does not verify, which the driver would hide behind
// a time-out.
func (a *app) withDatabase(ctx context.Context, request Request, use func(context.Context, *session) error) error {
	opts, database, err := a.options(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &session{changed: make(chan struct{}, 1), verified: map[string]bool{}}
	if opts.TLSConfig != nil {
		opts.TLSConfig.VerifyConnection = s.noteHandshake
	}
	client, err := mongo.Connect(opts.SetServerMonitor(&event.ServerMonitor{
		TopologyDescriptionChanged: s.noteTopology,
		ServerHeartbeatFailed: func(e *event.ServerHeartbeatFailedEvent) {
			if untrusted(e.Failure) {
				cancel(e.Failure)
			}
		},
	}))
	if err != nil {
		return err
	}
	defer disconnect(client)
	s.Database = client.Database(database)
	if err = use(ctx, s); err != nil && untrusted(context.Cause(ctx)) {
		return context.Cause(ctx)
	}
	return err
}

func untrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

// disconnect does not make the reply wait for members that may be out of reach.
func disconnect(c *mongo.Client) {
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = c.Disconnect(ctx)
	}()
}

func (s *session) noteHandshake(state tls.ConnectionState) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verified[state.ServerName] = len(state.VerifiedChains) > 0
	return nil
}

func (s *session) noteTopology(e *event.TopologyDescriptionChangedEvent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = slices.Clone(e.NewDescription.Servers)
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *session) members() []Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := make([]Member, len(s.servers))
	for i, server := range s.servers {
		name, _, _ := net.SplitHostPort(server.Addr.String())
		members[i] = Member{Host: server.Addr.String(), Kind: server.Kind, Verified: s.verified[name]}
	}
	return members
}

// connectTimeout is long enough for a lost first packet to be sent again.
const connectTimeout = 1500 * time.Millisecond

func reach(ctx context.Context, request Request) (Reply, error) { //nolint:unparam // a verb's signature
	return Reply{Answers: inParallel(request.Addresses, func(address string) Answer { return Answer{address, tryConnect(ctx, address)} })}, nil
}

// tryConnect resolves the name first, so that trouble with DNS is never taken for a blocked connection.
func tryConnect(ctx context.Context, address string) *Failure {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return explain(err)
	}
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return explain(err)
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(ips[0], port), connectTimeout)
	if err == nil {
		_ = conn.Close()
		return nil
	}
	failure := explain(err)
	// Network plugins differ in whether they drop or reject.
	dial, _ := errors.AsType[*net.OpError](err)
	if dial != nil && dial.Timeout() || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EHOSTUNREACH) {
		failure.Cause = CutOff
	}
	return failure
}

func inParallel[T any](items []T, ask func(T) Answer) []Answer {
	answers := make([]Answer, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { answers[i] = ask(item) })
	}
	wg.Wait()
	return answers
}

// explain keeps of an error what a check needs to tell one refusal from another.
func explain(err error) *Failure {
	if err == nil {
		return nil
	}
	failure := &Failure{Cause: Other, Code: serverCode(err), Message: err.Error()}
	switch {
	case failure.Code != 0:
		failure.Cause = Refused
	case errors.Is(err, mongo.ErrNoDocuments):
		failure.Cause = Absent
	case untrusted(err):
		failure.Cause = Untrusted
	}
	return failure
}

func serverCode(err error) int32 {
	if server, ok := errors.AsType[mongo.ServerError](err); ok {
		for _, code := range server.ErrorCodes() {
			if code != 0 {
				return int32(code)
			}
		}
	}
	// The driver leaves a refused login in its own, lower-level type.
	handshake, _ := errors.AsType[driver.Error](err)
	return handshake.Code
}
