package tryout

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/fixture/database"
	"github.com/assay/assay/scenarios/sdk"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"
)

const (
	requestTimeout = 5 * time.Second
	defaultPort    = "27017"
)

// member is one that has answered.
type member struct {
	sdk.Member
	// address is Host, or the pod's own where that leads nowhere, so that one wrong field hides no other.
	address string
	chain   []*x509.Certificate
	hello   struct {
		Me      string `bson:"me"`
		SetName string `bson:"setName"`
		Primary bool   `bson:"isWritablePrimary"`
	}
}

// options trust any server, since the CA is a field of its own.
func (db *found) options(m *member, account options.Credential) *options.ClientOptions {
	opts := db.Direct(sdk.Member{Host: m.address}, account).SetServerSelectionTimeout(requestTimeout).SetTimeout(requestTimeout)
	opts.TLSConfig.InsecureSkipVerify = true
	return opts
}

func withClient(ctx context.Context, opts *options.ClientOptions, use func(*mongo.Client) error) error {
	c, err := mongo.Connect(opts)
	if err != nil {
		return err
	}
	return cmp.Or(use(c), c.Disconnect(ctx))
}

func command(ctx context.Context, c *mongo.Client, name string) *mongo.SingleResult {
	return c.Database("admin").RunCommand(ctx, bson.D{{Key: name, Value: 1}})
}

// connect tests all that comes before a login. Without members, it says why.
func (t *tryout) connect(ctx context.Context, db *found) (members []*member, why string) {
	var hostErr error
	for _, m := range db.Members {
		answered, err := t.locate(ctx, db, m)
		if hostErr = cmp.Or(hostErr, db.fault(fieldHost), err); answered == nil {
			t.judge(ctx, fieldHost, "", hostErr, func() string { return hintContainers(t.podOf(m)) })
			return nil, "no member answers with TLS"
		}
		members = append(members, answered)
	}
	first := members[0]
	greeted := t.greet(ctx, db, members)
	for _, m := range members {
		if greeted && m.hello.Me != m.Host {
			hostErr = cmp.Or(hostErr, fmt.Errorf("the replica set does not know a member as %s", m.Host))
		}
	}
	name, _, _ := net.SplitHostPort(first.Host)
	t.judge(ctx, fieldHost, first.Host, cmp.Or(hostErr, first.chain[0].VerifyHostname(name)), func() string { return t.hintHost(first) })
	t.judge(ctx, fieldCA, "it vouches for the certificate of "+first.Pod, cmp.Or(db.fault(fieldCA), vouches(db.CA, first.chain)),
		func() string { return t.hintCA(ctx, first.chain) })
	if !greeted {
		return nil, "the members turn each connection down"
	}
	var err error
	if first.hello.SetName != db.ReplicaSet {
		err = fmt.Errorf("the set is not called %q", db.ReplicaSet)
	}
	t.judge(ctx, fieldReplicaSet, db.ReplicaSet, err, func() string { return fmt.Sprintf("%s calls it %q", first.Pod, first.hello.SetName) })
	return members, ""
}

// locate returns a member at any address that answers with TLS, and why the profile's does not.
func (t *tryout) locate(ctx context.Context, db *found, m sdk.Member) (*member, error) {
	answered := &member{Member: m, address: m.Host}
	err := db.patiently(ctx, "the member to answer", func() error { return db.handshake(ctx, answered) })
	if err == nil {
		return answered, nil
	}
	pod := t.podOf(m)
	_, port, _ := net.SplitHostPort(m.Host)
	ports := []string{port}
	for _, c := range pod.Spec.Containers {
		for _, p := range c.Ports {
			if c.Name == m.Container {
				ports = append(ports, strconv.Itoa(int(p.ContainerPort)))
			}
		}
	}
	for _, port := range slices.Compact(append(ports, defaultPort)) {
		if answered.address = net.JoinHostPort(pod.Status.PodIP, port); db.handshake(ctx, answered) == nil {
			return answered, err
		}
	}
	return nil, err
}

func (db *found) handshake(ctx context.Context, m *member) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	raw, err := db.Dialer.DialContext(ctx, "tcp", m.address)
	if err != nil {
		return err
	}
	conn := tls.Client(raw, db.options(m, db.Application).TLSConfig)
	defer conn.Close()
	// A server that goes on to refuse the client's certificate has shown its own by then.
	if err = conn.HandshakeContext(ctx); len(conn.ConnectionState().PeerCertificates) == 0 {
		return fmt.Errorf("TLS with %s: %w", m.address, err)
	}
	m.chain = conn.ConnectionState().PeerCertificates
	return nil
}

// greet asks each member who it is, which needs no login and so tests the client's certificate alone.
func (t *tryout) greet(ctx context.Context, db *found, members []*member) bool {
	began := time.Now()
	var err error
	for _, m := range members {
		opts := db.options(m, db.Application)
		opts.Auth = nil
		if err = withClient(ctx, opts, func(c *mongo.Client) error { return db.hello(ctx, c, m) }); err != nil {
			err = errors.New(database.ServerSide(ctx, m.Pod+": "+lastError(err), began, t.Sandbox))
			break
		}
	}
	if err != nil || t.Sandbox.Subject.Database.ClientCertificate != nil {
		t.judge(ctx, fieldCertificate, "the members take it", cmp.Or(db.fault(fieldCertificate), err), func() string { return t.hintSecrets(ctx) })
	}
	return err == nil
}

// hello gives the member of a new database time to join its set. Until then it has no name for itself.
func (db *found) hello(ctx context.Context, c *mongo.Client, m *member) (err error) {
	_ = db.patiently(ctx, m.Pod+" to join its replica set", func() error { // one that never joins shows as a wrong host
		if err = command(ctx, c, "hello").Decode(&m.hello); err == nil && m.hello.Me == "" {
			return errors.New("it is in none")
		}
		return nil
	})
	return err
}

// lastError leaves out the driver's account of its topology.
func lastError(err error) string {
	if selection, ok := errors.AsType[topology.ServerSelectionError](err); ok && len(selection.Desc.Servers) == 1 && selection.Desc.Servers[0].LastError != nil {
		return selection.Desc.Servers[0].LastError.Error()
	}
	return err.Error()
}

func vouches(bundle []byte, chain []*x509.Certificate) error {
	opts := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	if !opts.Roots.AppendCertsFromPEM(bundle) {
		return errors.New("it holds no PEM certificate")
	}
	for _, c := range chain[1:] {
		opts.Intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(opts)
	return err
}

func (t *tryout) accounts(ctx context.Context, db *found, members []*member) {
	primary := members[max(slices.IndexFunc(members, func(m *member) bool { return m.hello.Primary }), 0)]
	if roles, ok := t.logIn(ctx, db, primary, fieldApplication, db.Application); !ok {
		t.skip("the application's account is wrong", fieldName)
	} else {
		err := withClient(ctx, db.options(primary, db.Application), func(c *mongo.Client) error {
			_, err := c.Database(db.Name).Collection("tried").InsertOne(ctx, bson.D{})
			return err
		})
		t.judge(ctx, fieldName, "the application writes to "+db.Name, err, func() string { return roles })
	}
	if roles, ok := t.logIn(ctx, db, primary, fieldAdmin, db.Admin); ok {
		err := withClient(ctx, db.options(primary, db.Admin), func(c *mongo.Client) error {
			return cmp.Or(command(ctx, c, "replSetGetStatus").Err(), command(ctx, c, "replSetGetConfig").Err())
		})
		t.judge(ctx, fieldAdmin, "", err, func() string { return roles + "; root would do" })
	}
}

// logIn says which roles the account has.
func (t *tryout) logIn(ctx context.Context, db *found, m *member, field string, account options.Credential) (roles string, ok bool) {
	var status struct {
		AuthInfo struct {
			Roles []struct{ Role, DB string } `bson:"authenticatedUserRoles"`
		} `bson:"authInfo"`
	}
	began, err := time.Now(), db.fault(field)
	if err == nil {
		if err = db.patiently(ctx, "the account", func() error {
			return withClient(ctx, db.options(m, account), func(c *mongo.Client) error { return command(ctx, c, "connectionStatus").Decode(&status) })
		}); err != nil {
			err = errors.New(database.ServerSide(ctx, m.Pod+": "+lastError(err), began, t.Sandbox))
		}
	}
	var names []string
	for _, r := range status.AuthInfo.Roles {
		names = append(names, r.Role+" on "+r.DB)
	}
	roles = fmt.Sprintf("%s has %s", account.Username, cmp.Or(strings.Join(names, ", "), "no role"))
	return roles, t.judge(ctx, field, roles, err, func() string { return t.hintSecrets(ctx) })
}
