package application

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

var errConnectionLost = errors.New("the connection was closed")

// held is one open connection to one member. A driver replaces a dead connection unnoticed, so this
// one's dialer is sealed once it is open.
type held struct {
	host     string
	database *mongo.Database
	sealed   atomic.Bool
	lost     *Failure
}

func (h *held) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if h.sealed.Load() {
		return nil, errConnectionLost
	}
	return (&net.Dialer{}).DialContext(ctx, network, address)
}

func (a *app) hold(ctx context.Context, request Request) (Reply, error) {
	found, err := a.discover(ctx, request)
	if err != nil {
		return Reply{}, err
	}
	opts, database, err := a.options(request)
	if err != nil {
		return Reply{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.release()
	for _, m := range found.Members {
		if err := a.open(ctx, m.Host, opts, database); err != nil {
			a.release()
			return Reply{}, fmt.Errorf("%s: %w", m.Host, err)
		}
	}
	return found, nil
}

func (a *app) open(ctx context.Context, host string, from *options.ClientOptions, database string) error {
	h := &held{host: host}
	opts := options.Client().SetHosts([]string{host}).SetDirect(true).SetDialer(h).SetMaxPoolSize(1).SetRetryReads(false).
		// A heartbeat that failed would make the driver itself close the connection.
		SetServerMonitoringMode(options.ServerMonitoringModePoll).SetHeartbeatInterval(24 * time.Hour)
	opts.Auth, opts.TLSConfig = from.Auth, from.TLSConfig
	client, err := mongo.Connect(opts)
	if err != nil {
		return err
	}
	h.database = client.Database(database)
	a.held = append(a.held, h)
	defer h.sealed.Store(true)
	return h.read(ctx)
}

func (a *app) release() {
	for _, h := range a.held {
		disconnect(h.database.Client())
	}
	a.held = nil
}

func (h *held) read(ctx context.Context) error {
	if err := h.database.Collection("held").FindOne(ctx, bson.D{}).Err(); !errors.Is(err, mongo.ErrNoDocuments) {
		return err
	}
	return nil
}

// useHeld takes its own time. Were a read given up with the request, the driver would close the
// connection, and the next would find it cut off.
func (a *app) useHeld(ctx context.Context, _ Request) (Reply, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.held) == 0 {
		return Reply{}, errors.New("no connection is held")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	return Reply{Answers: inParallel(a.held, func(h *held) Answer { return Answer{h.host, h.use(ctx)} })}, nil
}

func (h *held) use(ctx context.Context) *Failure {
	if h.lost != nil {
		return h.lost
	}
	err := h.read(ctx)
	failure := explain(err)
	if err != nil && failure.Cause == Other && (mongo.IsNetworkError(err) || mongo.IsTimeout(err) || errors.Is(err, errConnectionLost)) {
		failure.Cause, h.lost = CutOff, failure
	}
	return failure
}
