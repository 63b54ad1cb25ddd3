// Package mongoclient is what Assay knows of the MongoDB driver: clients, error codes and the status of a replica set.
package mongoclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
)

// MechanismX509 logs in with a client certificate.
const MechanismX509 = "MONGODB-X509"

// TLSConfig trusts the bundle, and presents the certificate if there is one.
func TLSConfig(bundle []byte, certificate *tls.Certificate) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(bundle)
	if certificate != nil {
		// Go would hold back one whose issuer the server does not list, and the server's log would then mislead.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	}
	return config
}

// WithClient gives use a new client for the length of the call.
func WithClient(ctx context.Context, opts *options.ClientOptions, use func(*mongo.Client) error) error {
	c, err := mongo.Connect(opts)
	if err != nil {
		return err
	}
	defer Disconnect(ctx, c)
	return use(c)
}

// Disconnect does not wait long for a member that may be paused.
func Disconnect(ctx context.Context, c *mongo.Client) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = c.Disconnect(ctx)
}

// Command returns a command that takes no arguments.
func Command(name string) bson.D { return bson.D{{Key: name, Value: 1}} }

// requestTimeout bounds a request to a member.
const requestTimeout = 30 * time.Second

// Ping is a request that needs no account.
func Ping(ctx context.Context, db *mongo.Database) error {
	return db.RunCommand(ctx, Command("ping")).Err()
}

// ReadAny is a request that needs the right to read.
func ReadAny(ctx context.Context, db *mongo.Database) error { return Read(ctx, db.Collection("probe")) }

// Read succeeds on an empty collection too.
func Read(ctx context.Context, c *mongo.Collection) error {
	if err := c.FindOne(ctx, bson.D{}).Err(); !errors.Is(err, mongo.ErrNoDocuments) {
		return err
	}
	return nil
}

// Attempt makes one request with a new client. It returns the driver's first failure to connect at
// once, where the request itself would hide it behind a time-out.
func Attempt(ctx context.Context, opts *options.ClientOptions, database string, request func(context.Context, *mongo.Database) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var once sync.Once
	failed := make(chan error, 1)
	opts.SetServerMonitor(&event.ServerMonitor{ServerHeartbeatFailed: func(e *event.ServerHeartbeatFailedEvent) {
		// The driver's own clean-up of a failed handshake can overwrite the cause. Its next heartbeat has it.
		if errors.Is(e.Failure, context.Canceled) {
			return
		}
		once.Do(func() {
			failed <- e.Failure
			cancel()
		})
	}})
	return WithClient(ctx, opts, func(c *mongo.Client) error {
		err := request(ctx, c.Database(database))
		if err != nil && len(failed) > 0 {
			return <-failed
		}
		return err
	})
}

// LoginRefused says whether the server turned the account down.
func LoginRefused(err error) bool {
	// The driver leaves a refused login in its own, lower-level type.
	handshake, _ := errors.AsType[driver.Error](err)
	// An x509 account that does not exist is said not to, where a password's is only refused.
	const codeUserNotFound = 11
	return handshake.Code == CodeAuthenticationFailed || handshake.Code == codeUserNotFound || HasCode(CodeAuthenticationFailed)(err)
}

// MongoDB's error codes.
const (
	CodeAuthenticationFailed = 18
	CodeUnauthorized         = 13
	CodeNotWritablePrimary   = 10107
)

// HasCode returns a test for one error code of the server.
func HasCode(code int) func(error) bool {
	return func(err error) bool {
		var server mongo.ServerError
		return errors.As(err, &server) && server.HasErrorCode(code)
	}
}
