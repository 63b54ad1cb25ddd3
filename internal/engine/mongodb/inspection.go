package mongodb

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// UsualPort is mongod's.
func (Engine) UsualPort() string { return "27017" }

func (e Engine) trusting(address string, account sdk.Account) *options.ClientOptions {
	o := e.db.Direct(sdk.Member{Host: address}, account).SetServerSelectionTimeout(engine.InspectionTimeout).SetTimeout(engine.InspectionTimeout)
	o.TLSConfig.InsecureSkipVerify = true
	return o
}

// inspect leaves the driver's account of its topology out of an error.
func inspect(ctx context.Context, o *options.ClientOptions, use func(*mongo.Client) error) error {
	c, err := mongo.Connect(o)
	if err != nil {
		return err
	}
	err = cmp.Or(use(c), c.Disconnect(ctx))
	if selection, ok := errors.AsType[topology.ServerSelectionError](err); ok && len(selection.Desc.Servers) == 1 {
		return cmp.Or(selection.Desc.Servers[0].LastError, err)
	}
	return err
}

func runAdminCommand(ctx context.Context, c *mongo.Client, name string) *mongo.SingleResult {
	return c.Database("admin").RunCommand(ctx, bson.D{{Key: name, Value: 1}})
}

// Presented shakes hands, and goes no further.
func (e Engine) Presented(ctx context.Context, address string) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, engine.InspectionTimeout)
	defer cancel()
	raw, err := e.db.Dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(raw, e.trusting(address, e.db.Application).TLSConfig)
	defer conn.Close()
	if err = conn.HandshakeContext(ctx); len(conn.ConnectionState().PeerCertificates) == 0 {
		return nil, fmt.Errorf("TLS with %s: %w", address, err)
	}
	return conn.ConnectionState().PeerCertificates, nil
}

// Greet sends hello.
func (e Engine) Greet(ctx context.Context, address string) (engine.Greeting, error) {
	var hello struct {
		Me         string `bson:"me"`
		ReplicaSet string `bson:"setName"`
		Primary    bool   `bson:"isWritablePrimary"`
	}
	o := e.trusting(address, e.db.Application)
	o.Auth = nil
	err := inspect(ctx, o, func(c *mongo.Client) error { return runAdminCommand(ctx, c, "hello").Decode(&hello) })
	return engine.Greeting(hello), err
}

// Roles names each with its database.
func (e Engine) Roles(ctx context.Context, address string, account sdk.Account) (names []string, err error) {
	var status struct {
		AuthInfo struct {
			Roles []struct{ Role, DB string } `bson:"authenticatedUserRoles"`
		} `bson:"authInfo"`
	}
	err = inspect(ctx, e.trusting(address, account), func(c *mongo.Client) error { return runAdminCommand(ctx, c, "connectionStatus").Decode(&status) })
	for _, r := range status.AuthInfo.Roles {
		names = append(names, r.Role+" on "+r.DB)
	}
	return names, err
}

// MayWrite inserts an empty document.
func (e Engine) MayWrite(ctx context.Context, address string) error {
	return inspect(ctx, e.trusting(address, e.db.Application), func(c *mongo.Client) error {
		_, err := c.Database(e.db.Name).Collection("tried").InsertOne(ctx, bson.D{})
		return err
	})
}

// MayAdminister reads the set's status and configuration.
func (e Engine) MayAdminister(ctx context.Context, address string) error {
	return inspect(ctx, e.trusting(address, e.db.Admin), func(c *mongo.Client) error {
		return cmp.Or(runAdminCommand(ctx, c, "replSetGetStatus").Err(), runAdminCommand(ctx, c, "replSetGetConfig").Err())
	})
}
