package scenarios

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
)

func checkRenewals(ctx context.Context, t *T, db *Database, args Args) error {
	// The writer keeps the trust that it starts with, as an application that is not restarted does.
	traffic, err := startRenewalTraffic(ctx, t, db)
	if err != nil {
		return err
	}
	defer traffic.abandon()

	t.Step("renew the members' certificates")
	t.Check(ctx, "renewal.leaf", "every member presents a new certificate that clients already trust, and the data is intact",
		func() (string, error) { return renewLeaves(ctx, t, db, args) })

	t.Step("rotate the CA")
	t.Check(ctx, "renewal.ca-overlap",
		"under a CA with a new key and subject, every member serves clients that trust only the old CA or only the new one, and the data is intact",
		func() (string, error) { return rotateCA(ctx, t, db, args) })

	t.Step("count the writes made meanwhile")
	traffic.judge(ctx)

	after, err := t.Database(ctx, args)
	if err != nil {
		return err
	}
	t.Measure("renewal.members-restarted", float64(restarted(db, after)), "members")
	return nil
}

func restarted(before, after *Database) (n int) {
	for i, m := range after.Members {
		if m.ContainerID != before.Members[i].ContainerID {
			n++
		}
	}
	return n
}

func renewLeaves(ctx context.Context, t *T, db *Database, args Args) (string, error) {
	before, err := presented(ctx, db, db.CA)
	if err != nil {
		return "", err
	}
	if err := t.Do(ctx, OpRenew, args); err != nil {
		return "", err
	}
	after, err := awaitNewLeaves(ctx, db, before)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("the serials went from %v to %v", serials(before), serials(after)), roundTripIntact(ctx, db)
}

func rotateCA(ctx context.Context, t *T, db *Database, args Args) (string, error) {
	before, err := presented(ctx, db, db.CA)
	if err != nil {
		return "", err
	}
	rotated, err := t.Provide(ctx, OpRotateCA, args)
	if err != nil {
		return "", err
	}
	added, err := newAuthorities(db.CA, rotated.CA)
	if err != nil {
		return "", err
	}
	rotated.CA = encodeCertificates(added)
	after, err := awaitNewLeaves(ctx, db, before)
	if err != nil {
		return "", err
	}
	if err := saveOverlap(t, db, rotated.CA, after); err != nil {
		return "", err
	}
	if _, err := presented(ctx, db, rotated.CA); err != nil {
		return "", fmt.Errorf("with only the new CA: %w", distrusted(err))
	}
	return fmt.Sprintf("the new CA is %q; the serials went from %v to %v; clients with either trust read the data from each member",
		added[0].Subject, serials(before), serials(after)), errors.Join(roundTripIntact(ctx, db), roundTripIntact(ctx, rotated))
}

// chain is what one member presents, leaf first.
type chain []*x509.Certificate

func presented(ctx context.Context, db *Database, trust []byte) ([]chain, error) {
	chains := make([]chain, len(db.Members))
	return chains, db.eachMember(func(i int, m Member) (err error) {
		chains[i], err = db.handshake(ctx, m, trust)
		return err
	})
}

// awaitNewLeaves waits until every member presents another certificate to a client with the old trust.
func awaitNewLeaves(ctx context.Context, db *Database, before []chain) ([]chain, error) {
	after := make([]chain, len(db.Members))
	return after, db.eachMember(func(i int, m Member) error {
		return Await(ctx, "a new certificate", patience, func(ctx context.Context) (err error) {
			if after[i], err = db.handshake(ctx, m, db.CA); err != nil {
				return fmt.Errorf("with the old trust: %w", distrusted(err))
			}
			if after[i][0].Equal(before[i][0]) {
				return fmt.Errorf("the old one, serial %x", before[i][0].SerialNumber)
			}
			return nil
		})
	})
}

// distrusted makes a Violation of a certificate that did not verify, and of nothing else.
func distrusted(err error) error {
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return Violation("%w", err)
	}
	return err
}

// newAuthorities returns the CAs that a rotation added to a bundle. Go would accept a reused subject,
// but OpenSSL does not.
func newAuthorities(oldBundle, newBundle []byte) ([]*x509.Certificate, error) {
	old, err := parseCertificates(oldBundle)
	if err != nil {
		return nil, err
	}
	now, err := parseCertificates(newBundle)
	if err != nil {
		return nil, Violation("the new bundle is unreadable: %w", err)
	}
	added := slices.DeleteFunc(now, func(c *x509.Certificate) bool { return slices.ContainsFunc(old, c.Equal) })
	if len(added) == 0 {
		return nil, Violation("the bundle holds no new CA")
	}
	for _, ca := range added {
		for _, o := range old {
			if bytes.Equal(ca.RawSubjectPublicKeyInfo, o.RawSubjectPublicKeyInfo) {
				return nil, Violation("the new CA %q has the key of the old one", ca.Subject)
			}
			if bytes.Equal(ca.RawSubject, o.RawSubject) {
				return nil, Violation("the new CA has the subject of the old one, %q", ca.Subject)
			}
		}
	}
	return added, nil
}

// saveOverlap lets an auditor judge the overlap again with another TLS library.
func saveOverlap(t *T, db *Database, newCA []byte, chains []chain) error {
	errs := []error{t.Save("overlap/old-ca.pem", db.CA), t.Save("overlap/new-ca.pem", newCA)}
	for i, m := range db.Members {
		errs = append(errs, t.Save("overlap/"+m.Pod+".chain.pem", encodeCertificates(chains[i])))
	}
	return errors.Join(errs...)
}

func parseCertificates(bundle []byte) ([]*x509.Certificate, error) {
	var der []byte
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		der = append(der, block.Bytes...)
	}
	return x509.ParseCertificates(der)
}

func encodeCertificates(certs []*x509.Certificate) []byte {
	var bundle []byte
	for _, c := range certs {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return bundle
}

func serials(chains []chain) []string {
	var list []string
	for _, c := range chains {
		list = append(list, c[0].SerialNumber.Text(16))
	}
	return list
}
