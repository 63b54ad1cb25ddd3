package scenarios

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/subject/declaration"
)

var renewalChecks = []string{"renewal.leaf", "renewal.ca-overlap", "renewal.under-traffic"}

func checkRenewals(ctx context.Context, t *T, db *Database, args Args) error {
	if !t.Supports(OpRenew) && !t.Supports(OpRotateCA) {
		t.skip(ctx, fmt.Errorf("%w: the profile has neither %q nor %q", errors.ErrUnsupported, OpRenew, OpRotateCA), renewalChecks...)
		return nil
	}
	// The writer keeps the trust that it starts with, as an application that is not restarted does.
	traffic, err := startRenewalTraffic(ctx, t, db)
	if err != nil {
		return err
	}
	defer traffic.abandon()

	t.Step("renew the members' certificates")
	t.Check(ctx, "renewal.leaf", "every member presents a new certificate that clients already trust and that ends later than the old one, or with its CA, and the data is intact",
		func() (string, error) { return renewLeaves(ctx, t, db, args) })

	t.Step("rotate the CA")
	novelty := "a new key and subject"
	if t.Declares(declaration.CASubjectKept) {
		novelty = "a new key (declared: " + declaration.CASubjectKept + ")"
	}
	t.Check(ctx, "renewal.ca-overlap",
		"under a CA with "+novelty+", every member serves clients that trust only the old CA or only the new one, and the data is intact",
		func() (string, error) { return rotateCA(ctx, t, db, args) })

	t.Step("count the writes made meanwhile")
	traffic.judge(ctx)

	// A renewal that went wrong may have left no database to count in, and its check has said so.
	if after, err := t.Database(ctx, args); err == nil {
		t.Measure("renewal.members-restarted", float64(restarted(db, after)), "members")
	}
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
	if err := trustedThroughout(ctx, db, func(ctx context.Context) error { return t.Do(ctx, OpRenew, args) }); err != nil {
		return "", err
	}
	after, err := awaitNewLeaves(ctx, db, before)
	if err != nil {
		return "", err
	}
	authorities, err := parseCertificates(db.CA)
	if err != nil {
		return "", err
	}
	ends := make([]string, len(db.Members))
	later := db.eachMember(func(i int, _ Member) (err error) {
		ends[i], err = extended(before[i][0], after[i][0], slices.Concat(authorities, after[i][1:]))
		return err
	})
	return fmt.Sprintf("the serials went from %v to %v; %s", serials(before), serials(after), strings.Join(slices.Compact(ends), "; ")),
		errors.Join(later, dataIntact(ctx, t, db))
}

func rotateCA(ctx context.Context, t *T, db *Database, args Args) (string, error) {
	before, err := presented(ctx, db, db.CA)
	if err != nil {
		return "", err
	}
	if err := trustedThroughout(ctx, db, func(ctx context.Context) error { return t.Do(ctx, OpRotateCA, args) }); err != nil {
		return "", err
	}
	rotated, err := t.Database(ctx, args)
	if err != nil {
		return "", err
	}
	added, err := newAuthorities(db.CA, rotated.CA, t.Declares(declaration.CASubjectKept))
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
		added[0].Subject, serials(before), serials(after)), errors.Join(dataIntact(ctx, t, db), dataIntact(ctx, t, rotated))
}

// dataIntact does not blame a renewal for a document that was never there.
func dataIntact(ctx context.Context, t *T, db *Database) error {
	if !t.passed("data.bson-round-trip") {
		return errors.New("there is no data to compare, since data.bson-round-trip did not pass")
	}
	return roundTripIntact(ctx, db)
}

// trustedThroughout keeps shaking hands with the old trust while renew runs. A member may be away, as
// when it restarts, but must never present what a client cannot verify.
func trustedThroughout(ctx context.Context, db *Database, renew func(context.Context) error) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	seen := make(chan error, 1)
	go func() {
		seen <- db.eachMember(func(_ int, m Member) error {
			for tick := time.Tick(2 * pollInterval); ; {
				if _, err := db.handshake(watching, m, db.CA); isViolation(distrusted(err)) {
					return Violation("with the old trust, during the renewal: %w", err)
				}
				select {
				case <-tick:
				case <-watching.Done():
					return nil
				}
			}
		})
	}()
	err := renew(ctx)
	stop()
	return errors.Join(<-seen, err)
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

// saveOverlap lets an auditor judge the overlap again with another TLS library.
func saveOverlap(t *T, db *Database, newCA []byte, chains []chain) error {
	errs := []error{t.Save("overlap/old-ca.pem", db.CA), t.Save("overlap/new-ca.pem", newCA)}
	for i, m := range db.Members {
		errs = append(errs, t.Save("overlap/"+m.Pod+".chain.pem", encodeCertificates(chains[i])))
	}
	return errors.Join(errs...)
}
