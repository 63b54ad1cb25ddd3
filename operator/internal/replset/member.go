package replset

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/operator/internal/pki"
)

// ErrLoginRefused means that the operator's account is not as its Secret says.
var ErrLoginRefused = errors.New("the operator's account was refused")

// ErrKeyfileRefused means that a mongod has another keyfile.
var ErrKeyfileRefused = errors.New("the keyfile was refused")

// Endpoint is everything needed to reach one running mongod.
type Endpoint struct {
	// Host is the name that its certificate must have.
	Host string
	// IP is what is dialled, since DNS lags behind a new pod.
	IP string
	// Container changes whenever the mongod is started again.
	Container string

	CA, Username, Password, Keyfile string
}

// Member is a kept connection to one mongod. It is for one goroutine at a time.
type Member struct {
	endpoint                 Endpoint
	anonymous, admin, system *mongo.Client
	served                   string
}

// Pool keeps connections between reconciles, because TLS and SCRAM cost far more
// than the commands sent over them.
type Pool struct {
	mu   sync.Mutex
	sets map[types.NamespacedName]map[Endpoint]*Member
}

// Members returns a Member for each endpoint, and closes the set's other connections.
func (p *Pool) Members(set types.NamespacedName, endpoints []Endpoint) []*Member {
	p.mu.Lock()
	defer p.mu.Unlock()
	old, kept := p.sets[set], map[Endpoint]*Member{}
	members := make([]*Member, len(endpoints))
	for i, endpoint := range endpoints {
		if members[i] = old[endpoint]; members[i] == nil {
			members[i] = &Member{endpoint: endpoint}
		}
		kept[endpoint] = members[i]
		delete(old, endpoint)
	}
	for _, m := range old {
		m.hangup()
	}
	if p.sets == nil {
		p.sets = map[types.NamespacedName]map[Endpoint]*Member{}
	}
	if p.sets[set] = kept; len(kept) == 0 {
		delete(p.sets, set)
	}
	return members
}

// Forget closes the connections to a set.
func (p *Pool) Forget(set types.NamespacedName) { p.Members(set, nil) }

func (m *Member) hangup() {
	Hangup(m.anonymous)
	Hangup(m.admin)
	Hangup(m.system)
	m.anonymous, m.admin, m.system = nil, nil, nil
}

func (m *Member) tlsConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(m.endpoint.CA))
	return &tls.Config{RootCAs: roots, ServerName: m.endpoint.Host, MinVersion: tls.VersionTLS12}
}

// Probe is the result of one look at a mongod.
type Probe struct {
	Hello
	// Fingerprint is that of the certificate that it serves, trusted or not.
	Fingerprint string
	// Err says why it did not answer.
	Err error
}

// Probe asks the mongod about itself. It looks at the certificate anew unless the
// last one seen had the wanted fingerprint.
func (m *Member) Probe(ctx context.Context, wanted string) Probe {
	hello, err := m.hello(ctx, wanted)
	if err != nil {
		m.hangup()
	}
	return Probe{Hello: hello, Fingerprint: m.served, Err: err}
}

func (m *Member) hello(ctx context.Context, wanted string) (hello Hello, err error) {
	// A handshake of our own also fails at once on a closed port, where the driver would wait.
	if m.anonymous == nil || m.served != wanted {
		if m.served, err = m.handshake(ctx); err != nil {
			return hello, err
		}
	}
	if m.anonymous == nil {
		if m.anonymous, err = Dial(m.endpoint.IP, m.tlsConfig(), nil); err != nil {
			return hello, err
		}
	}
	return SayHello(ctx, m.anonymous)
}

func (m *Member) handshake(ctx context.Context) (fingerprint string, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := (&tls.Dialer{Config: m.tlsConfig()}).DialContext(ctx, "tcp", Address(m.endpoint.IP))
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return pki.Fingerprint(refused.UnverifiedCertificates[0]), err
	}
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return pki.Fingerprint(conn.(*tls.Conn).ConnectionState().PeerCertificates[0]), nil
}

// Run runs a command as the operator's account; see the function Run.
func (m *Member) Run(ctx context.Context, command bson.D, result any) (err error) {
	if m.admin == nil {
		if m.admin, err = Dial(m.endpoint.IP, m.tlsConfig(), Login(m.endpoint.Username, m.endpoint.Password)); err != nil {
			return err
		}
	}
	err = Run(ctx, m.admin, command, result)
	if loginFailed(err) || hasCode(err, codeUnauthorized) {
		m.hangup()
		return errors.Join(ErrLoginRefused, err)
	}
	return err
}

func loginFailed(err error) bool {
	// The driver leaves the error of a failed handshake in its own, lower-level type.
	handshake, _ := errors.AsType[driver.Error](err)
	return handshake.Code == codeAuthenticationFailed
}

// TryKeyfile returns ErrKeyfileRefused if the mongod was started with another key.
func (m *Member) TryKeyfile(ctx context.Context, key string) error {
	other := Member{endpoint: m.endpoint}
	other.endpoint.Keyfile = key
	defer other.hangup()
	err := other.withKeyfile(func(c *mongo.Client) error { return Run(ctx, c, bson.D{{Key: "ping", Value: 1}}, nil) })
	if loginFailed(err) {
		return ErrKeyfileRefused
	}
	return err
}

// withKeyfile is for the few commands that must work before the operator's account does.
func (m *Member) withKeyfile(do func(*mongo.Client) error) (err error) {
	if m.system == nil {
		if m.system, err = Dial(m.endpoint.IP, m.tlsConfig(), KeyfileLogin(m.endpoint.Keyfile)); err != nil {
			return err
		}
	}
	// After a failure the driver would take its time to try the server again.
	if err = do(m.system); err != nil && !errors.Is(err, mongo.ErrNoDocuments) {
		Hangup(m.system)
		m.system = nil
	}
	return err
}
