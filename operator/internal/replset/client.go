// Package replset talks to the members of a replica set, one at a time and directly.
package replset

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Port is where every member listens.
const Port = 27017

const (
	// probeTimeout is what a paused or partitioned member costs a reconcile.
	probeTimeout   = 2 * time.Second
	commandTimeout = 10 * time.Second
	scram          = "SCRAM-SHA-256"
)

// Address is host with the members' port.
func Address(host string) string {
	return net.JoinHostPort(host, strconv.Itoa(Port))
}

// Login is the credential of an account.
func Login(username, password string) *options.Credential {
	return &options.Credential{AuthMechanism: scram, AuthSource: "admin", Username: username, Password: password}
}

// KeyfileLogin is the identity that members use among themselves. It works on a
// mongod that has no accounts yet, and on adopted data whose passwords are lost.
func KeyfileLogin(keyfile string) *options.Credential {
	return &options.Credential{AuthMechanism: scram, AuthSource: "local", Username: "__system", Password: keyfile}
}

// Dial returns a client of the one mongod at host; with a nil login it is anonymous.
func Dial(host string, tlsConfig *tls.Config, login *options.Credential) (*mongo.Client, error) {
	opts := options.Client().SetHosts([]string{Address(host)}).SetDirect(true).
		SetAppName("assay-operator").SetTLSConfig(tlsConfig).SetConnectTimeout(commandTimeout).
		// Callers ask for what they need to know, so the driver's own monitoring can idle.
		SetServerMonitoringMode(options.ServerMonitoringModePoll).SetHeartbeatInterval(time.Minute)
	if login != nil {
		opts.SetAuth(*login)
	}
	return mongo.Connect(opts)
}

// Hangup closes a client, which may be nil, without waiting for a member that may be paused.
func Hangup(c *mongo.Client) {
	if c == nil {
		return
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		_ = c.Disconnect(ctx)
	}()
}

// Run runs a command in the admin database and decodes the reply into result, unless
// that is nil. An error names the command but not its arguments, which may be secret.
func Run(ctx context.Context, c *mongo.Client, command bson.D, result any) error {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	reply := c.Database("admin").RunCommand(ctx, command)
	err := reply.Err()
	if err == nil && result != nil {
		err = reply.Decode(result)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", command[0].Key, err)
	}
	return nil
}

// Hello is what a mongod says of itself to anyone.
type Hello struct {
	Primary     bool          `bson:"isWritablePrimary"`
	Secondary   bool          `bson:"secondary"`
	SetName     string        `bson:"setName"`
	SetVersion  int64         `bson:"setVersion"`
	ElectionID  bson.ObjectID `bson:"electionId"`
	Hosts       []string      `bson:"hosts"`
	PrimaryHost string        `bson:"primary"`
	LastWrite   struct {
		Date time.Time `bson:"lastWriteDate"`
	} `bson:"lastWrite"`
}

// SayHello asks a mongod about itself.
func SayHello(ctx context.Context, c *mongo.Client) (Hello, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var hello Hello
	err := Run(ctx, c, bson.D{{Key: "hello", Value: 1}}, &hello)
	return hello, err
}

// MongoDB's error codes.
const (
	codeUserNotFound         = 11
	codeUnauthorized         = 13
	codeAuthenticationFailed = 18
)

func hasCode(err error, code int) bool {
	server, ok := errors.AsType[mongo.ServerError](err)
	return ok && server.HasErrorCode(code)
}
