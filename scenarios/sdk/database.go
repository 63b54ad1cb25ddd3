package sdk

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

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
)

// Account is a user name with its password or certificate.
type Account = options.Credential

// Database is a running database at one moment, found through the profile. The methods that connect
// to it are MongoDB's.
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
	// ClientCertificate, if there is one, is what clients present unless their account has its own.
	ClientCertificate *tls.Certificate
	// Metrics is nil when the profile gives none.
	Metrics *Metrics
	// DataSecrets name the Secrets without which retained data cannot be used again.
	DataSecrets []string
	// RenewalTimeout is how long members may serve one short-lived certificate.
	RenewalTimeout time.Duration
	// Dialer reaches the members.
	Dialer options.ContextDialer

	// Engine is the kind of database, such as evidence.EnginePostgres. Empty means MongoDB.
	Engine string
	// Service is the host and port at which applications reach the primary, and PodIPs returns the
	// present address of each pod by its name. They are for an engine whose members have no names in DNS.
	Service string
	PodIPs  func() map[string]string
	// LoginRefusal returns an error only if a member refuses the account. It works with every engine, and
	// AwaitDatabase waits by it.
	LoginRefusal func(context.Context, Member, Account) error

	// certificates are those of the x509 accounts, by user name.
	certificates map[string]*tls.Certificate
}

// Miscount says that a profile which finds members by selector or owner finds another number of them
// than was asked for, as it does while pods come and go.
type Miscount struct {
	Want  int
	Found []Member
}

func (m *Miscount) Error() string {
	return fmt.Sprintf("%d pods were found, %v, and not %d", len(m.Found), PodNames(m.Found), m.Want)
}

// Member is one expected member. PodUID and ContainerID are empty while its pod or container is missing.
type Member struct {
	// Host is the host and port by which the replica set knows it, or else its pod's name and the port.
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
	// CA is the bundle to trust in place of the database's, ClientCertificate what to present, and
	// Authorization the header to send. Each may be empty.
	CA                []byte
	ClientCertificate *tls.Certificate
	Authorization     string
}

// Patience bounds a request to a member, and a wait for something that takes MongoDB a few seconds.
const Patience = 30 * time.Second

// Hosts returns the expected members' hosts.
func (db *Database) Hosts() []string {
	hosts := make([]string, len(db.Members))
	for i, m := range db.Members {
		hosts[i] = m.Host
	}
	return hosts
}

// EachMember visits all members at once, and returns every error under its member's name.
func (db *Database) EachMember(visit func(i int, m Member) error) error {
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

// OnEachMember is eachMember with a direct client.
func (db *Database) OnEachMember(ctx context.Context, account options.Credential, use func(i int, c *mongo.Client) error) error {
	return db.EachMember(func(i int, m Member) error {
		return mongoclient.WithClient(ctx, db.Direct(m, account), func(c *mongo.Client) error { return use(i, c) })
	})
}

// PodNames returns the names of the members' pods.
func PodNames(members []Member) []string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Pod
	}
	return names
}

// X509Account returns the account that logs in with a certificate, which db then presents for it.
func (db *Database) X509Account(pair *tls.Certificate) options.Credential {
	account := options.Credential{AuthMechanism: mongoclient.MechanismX509, AuthSource: "$external", Username: pair.Leaf.Subject.String()}
	if db.certificates == nil {
		db.certificates = map[string]*tls.Certificate{}
	}
	db.certificates[account.Username] = pair
	return account
}

// Options returns the options of a client of the whole replica set that makes majority writes.
func (db *Database) Options(account options.Credential) *options.ClientOptions {
	return db.options(account).SetHosts(db.Hosts()).SetReplicaSet(db.ReplicaSet)
}

// Direct returns the options of a client of one member. It does not retry writes, or it would never
// show a secondary's refusal.
func (db *Database) Direct(m Member, account options.Credential) *options.ClientOptions {
	return db.options(account).SetHosts([]string{m.Host}).SetDirect(true).SetRetryWrites(false)
}

func (db *Database) options(account options.Credential) *options.ClientOptions {
	config := mongoclient.TLSConfig(db.CA, db.CertificateOf(account))
	if account.AuthMechanism == mongoclient.MechanismX509 {
		account.Username = "" // the server reads it from the certificate, and may spell it otherwise
	}
	return options.Client().SetDialer(db.Dialer).SetTLSConfig(config).SetAuth(account).
		SetWriteConcern(writeconcern.Majority()).SetServerSelectionTimeout(Patience).SetTimeout(Patience).
		// Streaming would cost each short-lived client a second connection to each member.
		SetServerMonitoringMode(options.ServerMonitoringModePoll)
}

// CertificateOf returns what a client with the account presents, or nil.
func (db *Database) CertificateOf(account Account) *tls.Certificate {
	if account.AuthMechanism == mongoclient.MechanismX509 {
		return db.certificates[account.Username]
	}
	return db.ClientCertificate
}

// Handshake returns the chain that a member presents to a client that trusts the bundle.
func (db *Database) Handshake(ctx context.Context, m Member, bundle []byte) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	raw, err := db.Dialer.DialContext(ctx, "tcp", m.Host)
	if err != nil {
		return nil, err
	}
	config := mongoclient.TLSConfig(bundle, db.CertificateOf(db.Application))
	config.ServerName, _, _ = net.SplitHostPort(m.Host)
	conn := tls.Client(raw, config)
	defer conn.Close()
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	return conn.ConnectionState().PeerCertificates, nil
}
