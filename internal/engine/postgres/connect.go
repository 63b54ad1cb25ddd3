// Package postgres is the engine for PostgreSQL with streaming replication.
package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// connectTimeout frees a pool's place from a dial to a pod that has gone.
	connectTimeout = 10 * time.Second
	// adminDatabase is there even when the application's has been dropped.
	adminDatabase = "postgres"
	// settings leave nothing to the PG variables of the harness's environment.
	settings = "host=unset port=5432 user=unset password=unset sslmode=disable sslnegotiation=postgres target_session_attrs=any channel_binding=prefer"
)

// Engine works on one primary and its replicas.
type Engine struct{ db *sdk.Database }

// New returns the engine for db.
func New(db *sdk.Database) Engine { return Engine{db} }

// mayDial marks the contexts of the engine's own connections. When a request times out, the driver dials
// again to cancel it. That would end a wait for replicas, and show other clients a write that may yet be lost.
type mayDial struct{}

func dialling(ctx context.Context) context.Context { return context.WithValue(ctx, mayDial{}, true) }

// dial sends a member's name to the address that its pod has now.
func (e Engine) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if ctx.Value(mayDial{}) == nil {
		return nil, errors.New("requests are not cancelled")
	}
	if pod, port, _ := net.SplitHostPort(address); address != e.db.Service && net.ParseIP(pod) == nil {
		ip := e.db.PodIPs()[pod]
		if ip == "" {
			return nil, fmt.Errorf("pod %s has no address", pod)
		}
		address = net.JoinHostPort(ip, port)
	}
	return e.db.Dialer.DialContext(ctx, network, address)
}

func (e Engine) tlsConfig(bundle []byte, account sdk.Account) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(bundle)
	config.ServerName, _, _ = net.SplitHostPort(e.db.Service)
	if certificate := e.db.CertificateOf(account); certificate != nil {
		config.Certificates = []tls.Certificate{*certificate}
	}
	return config
}

// userOf returns an account's role. That of a certificate is its common name.
func (e Engine) userOf(account sdk.Account) string {
	if certificate := e.db.CertificateOf(account); account.AuthMechanism != "" && certificate != nil {
		return certificate.Leaf.Subject.CommonName
	}
	return account.Username
}

func (e Engine) config(c engine.Client, database string) (*pgxpool.Config, error) {
	pool, err := pgxpool.ParseConfig(settings)
	if err != nil {
		return nil, err
	}
	config := pool.ConnConfig
	host, port, _ := net.SplitHostPort(cmp.Or(c.Host, e.db.Service))
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q names no port", cmp.Or(c.Host, e.db.Service))
	}
	config.Host, config.Port, config.Database = host, uint16(number), database
	config.User, config.Password = e.userOf(c.Account), c.Account.Password
	config.RuntimeParams = map[string]string{"application_name": "assay", "client_encoding": "UTF8"}
	config.ConnectTimeout, config.DialFunc = connectTimeout, e.dial
	// Names are resolved inside the cluster, by the dialer.
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	// This mode sends a statement in one piece, and leaves nothing prepared behind a pooler.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	if !c.Plaintext {
		config.TLSConfig = e.tlsConfig(e.db.CA, c.Account)
		config.TLSConfig.ServerName = cmp.Or(c.ServerName, config.TLSConfig.ServerName)
		if c.TrustsNobody {
			config.TLSConfig.RootCAs = x509.NewCertPool()
		}
	}
	return pool, nil
}

// withConn gives use a new connection to one of the server's databases, for no longer than sdk.Patience.
func (e Engine) withConn(ctx context.Context, c engine.Client, database string, use func(context.Context, *pgx.Conn) error) error {
	config, err := e.config(c, database)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	conn, err := pgx.ConnectConfig(dialling(ctx), config.ConnConfig)
	if err != nil {
		return sorted(err)
	}
	defer conn.Close(ctx) //nolint:errcheck // the answer is in
	return sorted(use(ctx, conn))
}

// asAdmin is withConn for the superuser on one member.
func (e Engine) asAdmin(ctx context.Context, m sdk.Member, use func(context.Context, *pgx.Conn) error) error {
	return e.withConn(ctx, engine.Client{Host: m.Host, Account: e.db.Admin}, adminDatabase, use)
}

// closePool does not wait for a member that may be paused.
func closePool(pool *pgxpool.Pool) { go pool.Close() }
