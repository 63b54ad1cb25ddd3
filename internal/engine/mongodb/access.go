// Package mongodb is the engine for MongoDB replica sets.
package mongodb

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"slices"
	"syscall"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/scenarios/sdk"
)

// Engine works on one replica set.
type Engine struct{ db *sdk.Database }

// New returns the engine for db.
func New(db *sdk.Database) Engine { return Engine{db} }

func (e Engine) options(c engine.Client) *options.ClientOptions {
	o := e.db.Options(c.Account)
	if c.Host != "" {
		o = e.db.Direct(sdk.Member{Host: c.Host}, c.Account)
	}
	if c.TrustsNobody {
		o.TLSConfig.RootCAs = x509.NewCertPool()
	}
	o.TLSConfig.ServerName = c.ServerName
	if c.Plaintext {
		o.TLSConfig = nil
	}
	// A member that demands TLS hangs up before any login, and one that does not answers a ping without.
	if c.Plaintext || c.Account.Username == "" {
		o.Auth = nil
	}
	return o
}

var requests = map[engine.Request]func(context.Context, *mongo.Database) error{
	engine.Connect: mongoclient.Ping,
	engine.Read:    mongoclient.ReadAny,
	engine.Write: func(ctx context.Context, db *mongo.Database) error {
		_, err := db.Collection("probe").InsertOne(ctx, bson.D{})
		return err
	},
	engine.Administer: func(ctx context.Context, db *mongo.Database) error {
		return db.Client().Database("admin").RunCommand(ctx, mongoclient.Command("replSetGetStatus")).Err()
	},
}

// Try makes one request with a new client.
func (e Engine) Try(ctx context.Context, c engine.Client, r engine.Request) error {
	o := e.options(c)
	if c.Host == "" {
		// One member that is away does not keep this client out.
		return Sorted(mongoclient.WithClient(ctx, o, func(client *mongo.Client) error { return requests[r](ctx, client.Database(e.db.Name)) }))
	}
	err := mongoclient.Attempt(ctx, o, e.db.Name, requests[r])
	if c.Plaintext && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		return &engine.Refusal{Reason: engine.NeedsTLS, Err: err}
	}
	return Sorted(err)
}

// The answers by which a member declines to acknowledge a majority write.
const (
	codeWriteConcernTimeout    = 64
	codePrimarySteppedDown     = 189
	codeInterruptedByNewRole   = 11602
	codeNotPrimaryNorSecondary = 13436
)

// Sorted returns the driver's error as an *engine.Refusal, if it is one.
func Sorted(err error) error {
	has := func(codes ...int) bool {
		return slices.ContainsFunc(codes, func(code int) bool { return mongoclient.HasCode(code)(err) })
	}
	switch {
	case mongoclient.LoginRefused(err):
		return &engine.Refusal{Reason: engine.LoginRefused, Err: err}
	case has(mongoclient.CodeUnauthorized):
		return &engine.Refusal{Reason: engine.Forbidden, Err: err}
	case has(mongoclient.CodeNotWritablePrimary):
		return &engine.Refusal{Reason: engine.NotPrimary, Err: err}
	case has(codeWriteConcernTimeout, codePrimarySteppedDown, codeInterruptedByNewRole, codeNotPrimaryNorSecondary):
		return &engine.Refusal{Reason: engine.Unreplicated, Err: err}
	}
	return err
}

// Answer returns MongoDB's name for a refusal.
func (Engine) Answer(reason engine.Reason) string {
	return map[engine.Reason]string{
		engine.NeedsTLS: "a closed connection", engine.LoginRefused: "AuthenticationFailed", engine.Forbidden: "Unauthorized",
		engine.NotPrimary: "NotWritablePrimary", engine.Unreplicated: "WriteConcernTimeout",
	}[reason]
}

// Handshake returns the chain that a member presents.
func (e Engine) Handshake(ctx context.Context, m sdk.Member, bundle []byte) ([]*x509.Certificate, error) {
	return e.db.Handshake(ctx, m, bundle)
}

// CertifiedAddress is the member's own, since clients come to each member by its name.
func (Engine) CertifiedAddress(m sdk.Member) string { return m.Host }

// Attributable finds nothing wrong, since the driver connects to each member by its name.
func (Engine) Attributable(context.Context) error { return nil }
