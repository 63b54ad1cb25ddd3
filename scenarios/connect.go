package scenarios

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
)

const mechanismX509 = "MONGODB-X509"

// X509Account returns the account that logs in with a certificate, which db then presents for it.
func (db *Database) X509Account(pair *tls.Certificate) options.Credential {
	account := options.Credential{AuthMechanism: mechanismX509, AuthSource: "$external", Username: pair.Leaf.Subject.String()}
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
	config := tlsClient(db.CA, db.certificateOf(account))
	if account.AuthMechanism == mechanismX509 {
		account.Username = "" // the server reads it from the certificate, and may spell it otherwise
	}
	return options.Client().SetDialer(db.Dialer).SetTLSConfig(config).SetAuth(account).
		SetWriteConcern(writeconcern.Majority()).SetServerSelectionTimeout(patience).SetTimeout(patience).
		// Streaming would cost each short-lived client a second connection to each member.
		SetServerMonitoringMode(options.ServerMonitoringModePoll)
}

func (db *Database) certificateOf(account options.Credential) *tls.Certificate {
	if account.AuthMechanism == mechanismX509 {
		return db.certificates[account.Username]
	}
	return db.ClientCertificate
}

// tlsClient trusts the bundle, and presents the certificate if there is one.
func tlsClient(bundle []byte, certificate *tls.Certificate) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(bundle)
	if certificate != nil {
		// Go would hold back one whose issuer the server does not list, and the server's log would then mislead.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return config
}

// handshake returns the chain that a member presents to a client that trusts the bundle.
func (db *Database) handshake(ctx context.Context, m Member, bundle []byte) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	raw, err := db.Dialer.DialContext(ctx, "tcp", m.Host)
	if err != nil {
		return nil, err
	}
	config := tlsClient(bundle, db.certificateOf(db.Application))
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
