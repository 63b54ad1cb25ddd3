package sdk

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"

	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/assay/assay/internal/engine/mongodb"
)

// X509Account returns the account that logs in with a certificate, which db then presents for it.
func (db *Database) X509Account(pair *tls.Certificate) options.Credential {
	account := options.Credential{AuthMechanism: mongodb.MechanismX509, AuthSource: "$external", Username: pair.Leaf.Subject.String()}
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
	config := mongodb.TLSConfig(db.CA, db.certificateOf(account))
	if account.AuthMechanism == mongodb.MechanismX509 {
		account.Username = "" // the server reads it from the certificate, and may spell it otherwise
	}
	return options.Client().SetDialer(db.Dialer).SetTLSConfig(config).SetAuth(account).
		SetWriteConcern(writeconcern.Majority()).SetServerSelectionTimeout(Patience).SetTimeout(Patience).
		// Streaming would cost each short-lived client a second connection to each member.
		SetServerMonitoringMode(options.ServerMonitoringModePoll)
}

func (db *Database) certificateOf(account options.Credential) *tls.Certificate {
	if account.AuthMechanism == mongodb.MechanismX509 {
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
	config := mongodb.TLSConfig(bundle, db.certificateOf(db.Application))
	config.ServerName, _, _ = net.SplitHostPort(m.Host)
	conn := tls.Client(raw, config)
	defer conn.Close()
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	return conn.ConnectionState().PeerCertificates, nil
}
