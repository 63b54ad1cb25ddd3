package tryout

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/fixture/database"
	"github.com/assay/assay/scenarios/sdk"
)

// member is one that has answered.
type member struct {
	sdk.Member
	// address is Host, or the pod's own where that leads nowhere, so that one wrong field hides no other.
	address string
	chain   []*x509.Certificate
	hello   engine.Greeting
}

func (db *found) server() engine.Engine { return engines.Of(db.Database) }

// inReplicaSet says that clients find the members by their own names, and not through a Service.
func (t *tryout) inReplicaSet() bool { return t.Engine() == evidence.EngineMongoDB }

func (t *tryout) fieldOfAddress() string {
	if t.inReplicaSet() {
		return fieldHost
	}
	return fieldPort
}

// connect tests all that comes before a login. Without members, it says why.
func (t *tryout) connect(ctx context.Context, db *found) (members []*member, why string) {
	var hostErr error
	for _, m := range db.Members {
		answered, err := t.locate(ctx, db, m)
		if hostErr = cmp.Or(hostErr, db.fault(fieldHost), err); answered == nil {
			t.judge(ctx, t.fieldOfAddress(), "", hostErr, func() string { return hintContainers(t.podOf(m)) })
			return nil, "no member answers with TLS"
		}
		members = append(members, answered)
	}
	first := members[0]
	greeted := t.greet(ctx, db, members)
	if t.inReplicaSet() {
		t.host(ctx, members, greeted, hostErr)
	} else {
		_, port, _ := net.SplitHostPort(first.address)
		t.judge(ctx, fieldPort, "each member answers on "+port, hostErr, func() string { return first.Pod + " answers on " + port })
	}
	t.judge(ctx, fieldCA, "it vouches for the certificate of "+first.Pod, cmp.Or(db.fault(fieldCA), vouches(db.CA, first.chain)),
		func() string { return t.hintCA(ctx, first.chain) })
	if !greeted {
		return nil, "the members turn each connection down"
	}
	if t.inReplicaSet() {
		t.replicaSet(ctx, db, first)
	} else {
		t.service(ctx, db, members)
	}
	return members, ""
}

func (t *tryout) host(ctx context.Context, members []*member, greeted bool, err error) {
	for _, m := range members {
		if greeted && m.hello.Me != m.Host {
			err = cmp.Or(err, fmt.Errorf("the replica set does not know a member as %s", m.Host))
		}
	}
	first := members[0]
	name, _, _ := net.SplitHostPort(first.Host)
	t.judge(ctx, fieldHost, first.Host, cmp.Or(err, first.chain[0].VerifyHostname(name)), func() string { return t.hintHost(first) })
}

func (t *tryout) replicaSet(ctx context.Context, db *found, m *member) {
	var err error
	if m.hello.ReplicaSet != db.ReplicaSet {
		err = fmt.Errorf("the set is not called %q", db.ReplicaSet)
	}
	t.judge(ctx, fieldReplicaSet, db.ReplicaSet, err, func() string { return fmt.Sprintf("%s calls it %q", m.Pod, m.hello.ReplicaSet) })
}

// service tests that it answers, and that any member could stand behind its name.
func (t *tryout) service(ctx context.Context, db *found, members []*member) {
	err := cmp.Or(db.fault(fieldService), db.patiently(ctx, "the Service to answer", func() error {
		_, err := db.server().Presented(ctx, db.Service)
		return err
	}))
	name, _, _ := net.SplitHostPort(db.Service)
	shown := members[0]
	for _, m := range members {
		if err == nil {
			err, shown = m.chain[0].VerifyHostname(name), m
		}
	}
	t.judge(ctx, fieldService, db.Service, err, func() string { return t.hintServices(ctx) + "\n" + t.hintHost(shown) })
}

// locate returns a member at any address that answers with TLS, and why the profile's does not.
func (t *tryout) locate(ctx context.Context, db *found, m sdk.Member) (*member, error) {
	answered := &member{Member: m, address: m.Host}
	handshake := func() (err error) {
		answered.chain, err = db.server().Presented(ctx, answered.address)
		return err
	}
	err := db.patiently(ctx, "the member to answer", handshake)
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
	for _, port := range slices.Compact(append(ports, db.server().UsualPort())) {
		if answered.address = net.JoinHostPort(pod.Status.PodIP, port); handshake() == nil {
			return answered, err
		}
	}
	return nil, err
}

// greet tests the client's certificate alone.
func (t *tryout) greet(ctx context.Context, db *found, members []*member) bool {
	began := time.Now()
	var err error
	for _, m := range members {
		if err = t.hello(ctx, db, m); err != nil {
			err = errors.New(database.ServerSide(ctx, m.Pod+": "+err.Error(), began, t.Sandbox))
			break
		}
	}
	if err != nil || t.Sandbox.Subject.Database.ClientCertificate != nil {
		t.judge(ctx, fieldCertificate, "the members take it", cmp.Or(db.fault(fieldCertificate), err), func() string { return t.hintSecrets(ctx) })
	}
	return err == nil
}

// hello gives the member of a new database time to join its set, or to accept connections.
func (t *tryout) hello(ctx context.Context, db *found, m *member) (err error) {
	_ = db.patiently(ctx, m.Pod+" to join the others", func() error { // one that never joins a replica set shows as a wrong host
		switch m.hello, err = db.server().Greet(ctx, m.address); {
		case !t.inReplicaSet():
			return err
		case err == nil && m.hello.Me == "":
			return errors.New("it is in no replica set")
		}
		return nil
	})
	return err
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
	} else if t.judge(ctx, fieldName, "the application writes to "+db.Name, db.write(ctx, primary, members), func() string { return roles }) && db.Service != "" {
		if err := db.server().MayWrite(ctx, db.Service); engine.Refused(engine.NotPrimary)(err) {
			t.judge(ctx, fieldService, "", fmt.Errorf("it leads to a replica: %w", err), func() string { return t.hintServices(ctx) })
		}
	}
	if roles, ok := t.logIn(ctx, db, primary, fieldAdmin, db.Admin); ok {
		if t.inReplicaSet() {
			roles += "; root would do"
		}
		t.judge(ctx, fieldAdmin, "", db.server().MayAdminister(ctx, primary.address), func() string { return roles })
	}
}

// write goes on to the other members while it meets replicas, since not every engine names its primary before a login.
func (db *found) write(ctx context.Context, first *member, members []*member) (err error) {
	for _, m := range append([]*member{first}, members...) {
		if err = db.server().MayWrite(ctx, m.address); err == nil {
			db.primary = m.Pod
		}
		if !engine.Refused(engine.NotPrimary)(err) {
			break
		}
	}
	return err
}

// logIn says which roles the account has.
func (t *tryout) logIn(ctx context.Context, db *found, m *member, field string, account sdk.Account) (roles string, ok bool) {
	var names []string
	began, err := time.Now(), db.fault(field)
	if err == nil {
		if err = db.patiently(ctx, "the account", func() (err error) {
			names, err = db.server().Roles(ctx, m.address, account)
			return err
		}); err != nil {
			err = errors.New(database.ServerSide(ctx, m.Pod+": "+err.Error(), began, t.Sandbox))
		}
	}
	roles = fmt.Sprintf("%s has %s", account.Username, cmp.Or(strings.Join(names, ", "), "no role"))
	return roles, t.judge(ctx, field, roles, err, func() string { return t.hintSecrets(ctx) })
}
