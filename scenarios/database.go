package scenarios

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Database is a running database at one moment, found through the profile.
type Database struct {
	// Resource is its custom resource, with the UID.
	Resource   corev1.ObjectReference
	ReplicaSet string
	Members    []Member
	// Name is the application's database.
	Name               string
	Application, Admin options.Credential
	// CA is the PEM bundle that clients are told to trust.
	CA []byte
	// Metrics is nil when the profile gives none.
	Metrics *Metrics
	// Dialer reaches the members.
	Dialer options.ContextDialer
}

// Member is one expected member. PodUID and ContainerID are empty while its pod or container is missing.
type Member struct {
	// Host is the host and port by which the replica set knows it.
	Host        string
	Pod         string
	PodUID      types.UID
	Container   string
	ContainerID string
	MetricsURL  string
}

// Metrics names the counters whose sum grows with each document that a member inserts or replicates.
type Metrics struct {
	Inserts []string
	// Labels are those that a series must have to count.
	Labels map[string]string
}

// patience bounds a request to a member, and a wait for something that takes MongoDB a few seconds.
const patience = 30 * time.Second

// Hosts returns the expected members' hosts.
func (db *Database) Hosts() []string {
	hosts := make([]string, len(db.Members))
	for i, m := range db.Members {
		hosts[i] = m.Host
	}
	return hosts
}

// Options returns the options of a client of the whole replica set that makes majority writes.
func (db *Database) Options(account options.Credential) *options.ClientOptions {
	return db.options().SetAuth(account).SetHosts(db.Hosts()).SetReplicaSet(db.ReplicaSet)
}

// Direct returns the options of a client of one member. It does not retry writes, or it would never
// show a secondary's refusal.
func (db *Database) Direct(m Member, account options.Credential) *options.ClientOptions {
	return db.options().SetAuth(account).SetHosts([]string{m.Host}).SetDirect(true).SetRetryWrites(false)
}

func (db *Database) options() *options.ClientOptions {
	return options.Client().SetDialer(db.Dialer).SetTLSConfig(trusting(db.CA)).
		SetWriteConcern(writeconcern.Majority()).SetServerSelectionTimeout(patience).SetTimeout(patience).
		// Streaming would cost each short-lived client a second connection to each member.
		SetServerMonitoringMode(options.ServerMonitoringModePoll)
}

func trusting(bundle []byte) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}

// handshake returns the chain that a member presents to a client that trusts the bundle.
func (db *Database) handshake(ctx context.Context, m Member, bundle []byte) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	raw, err := db.Dialer.DialContext(ctx, "tcp", m.Host)
	if err != nil {
		return nil, err
	}
	config := trusting(bundle)
	config.ServerName, _, _ = net.SplitHostPort(m.Host)
	conn := tls.Client(raw, config)
	defer conn.Close()
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	return conn.ConnectionState().PeerCertificates, nil
}

// withClient gives use a new client for the length of the call.
func withClient(ctx context.Context, opts *options.ClientOptions, use func(*mongo.Client) error) error {
	c, err := mongo.Connect(opts)
	if err != nil {
		return err
	}
	defer disconnect(ctx, c)
	return use(c)
}

// disconnect does not wait long for a member that may be paused.
func disconnect(ctx context.Context, c *mongo.Client) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = c.Disconnect(ctx)
}

// eachMember visits all members at once, and returns every error under its member's name.
func (db *Database) eachMember(visit func(i int, m Member) error) error {
	if len(db.Members) == 0 {
		return errors.New("the database has no members to ask")
	}
	errs := make([]error, len(db.Members))
	var wg sync.WaitGroup
	for i, m := range db.Members {
		wg.Go(func() {
			if err := visit(i, m); err != nil {
				errs[i] = fmt.Errorf("%s: %w", m.Pod, err)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

// onEachMember is eachMember with a direct client.
func (db *Database) onEachMember(ctx context.Context, account options.Credential, use func(i int, c *mongo.Client) error) error {
	return db.eachMember(func(i int, m Member) error {
		return withClient(ctx, db.Direct(m, account), func(c *mongo.Client) error { return use(i, c) })
	})
}
