package standalone

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/engine/workload"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

func checkRenewals(ctx context.Context, t *sdk.T, db *sdk.Database, args sdk.Args) error {
	if !t.Supports(sdk.OpRenew) && !t.Supports(sdk.OpRotateCA) {
		t.Abandon(ctx, fmt.Errorf("%w: the profile has neither %q nor %q", errors.ErrUnsupported, sdk.OpRenew, sdk.OpRotateCA), checkLeafRenewed, checkCAOverlap, checkUnderTraffic)
		return nil
	}
	// The writer keeps the trust that it starts with, as an application that is not restarted does.
	traffic, err := startRenewalTraffic(ctx, t, db)
	if err != nil {
		return err
	}
	defer traffic.abandon()

	t.Step("renew the members' certificates")
	t.Judge(ctx, checkLeafRenewed, func() (string, error) { return renewLeaves(ctx, t, db, args) })

	t.Step("rotate the CA")
	t.Judge(ctx, checkCAOverlap, func() (string, error) { return rotateCA(ctx, t, db, args) })

	t.Step("count the writes made meanwhile")
	traffic.judge(ctx)

	// A renewal that went wrong may have left no database to count in, and its check has said so.
	if after, err := t.Database(ctx, args); err == nil {
		t.Measure("renewal.members-restarted", float64(restarted(db, after)), "members")
	}
	return nil
}

func restarted(before, after *sdk.Database) (n int) {
	for i, m := range after.Members {
		if m.ContainerID != before.Members[i].ContainerID {
			n++
		}
	}
	return n
}

func renewLeaves(ctx context.Context, t *sdk.T, db *sdk.Database, args sdk.Args) (string, error) {
	before, err := presented(ctx, db, db.CA)
	if err != nil {
		return "", err
	}
	if err := trustedThroughout(ctx, db, func(ctx context.Context) error { return t.Do(ctx, sdk.OpRenew, args) }); err != nil {
		return "", err
	}
	after, err := awaitNewLeaves(ctx, db, before)
	if err != nil {
		return "", err
	}
	authorities, err := steps.ParseCertificates(db.CA)
	if err != nil {
		return "", err
	}
	ends := make([]string, len(db.Members))
	later := db.EachMember(func(i int, _ sdk.Member) (err error) {
		ends[i], err = steps.Extended(before[i][0], after[i][0], slices.Concat(authorities, after[i][1:]))
		return err
	})
	return fmt.Sprintf("the serials went from %v to %v; %s", steps.Serials(before), steps.Serials(after), strings.Join(slices.Compact(ends), "; ")),
		errors.Join(later, dataIntact(ctx, t, db))
}

func rotateCA(ctx context.Context, t *sdk.T, db *sdk.Database, args sdk.Args) (string, error) {
	before, err := presented(ctx, db, db.CA)
	if err != nil {
		return "", err
	}
	if err := trustedThroughout(ctx, db, func(ctx context.Context) error { return t.Do(ctx, sdk.OpRotateCA, args) }); err != nil {
		return "", err
	}
	rotated, err := t.Database(ctx, args)
	if err != nil {
		return "", err
	}
	added, err := steps.NewAuthorities(db.CA, rotated.CA, t.Declares(declaration.CASubjectKept))
	if err != nil {
		return "", err
	}
	rotated.CA = steps.EncodeCertificates(added)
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
		added[0].Subject, steps.Serials(before), steps.Serials(after)), errors.Join(dataIntact(ctx, t, db), dataIntact(ctx, t, rotated))
}

// dataIntact does not blame a renewal for a document that was never there.
func dataIntact(ctx context.Context, t *sdk.T, db *sdk.Database) error {
	if id := roundTripOf(t).ID; !t.Passed(id) {
		return errors.New("there is no data to compare, since " + id + " did not pass")
	}
	return engines.Of(db).EveryTypeIntact(ctx)
}

// trustedThroughout keeps shaking hands with the old trust while renew runs. A member may be away, as
// when it restarts, but must never present what a client cannot verify.
func trustedThroughout(ctx context.Context, db *sdk.Database, renew func(context.Context) error) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	seen := make(chan error, 1)
	go func() {
		seen <- db.EachMember(func(_ int, m sdk.Member) error {
			for tick := time.Tick(200 * time.Millisecond); ; {
				if _, err := engines.Of(db).Handshake(watching, m, db.CA); sdk.IsViolation(distrusted(err)) {
					return sdk.Violation("with the old trust, during the renewal: %w", err)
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

func presented(ctx context.Context, db *sdk.Database, trust []byte) ([]steps.Chain, error) {
	chains := make([]steps.Chain, len(db.Members))
	return chains, db.EachMember(func(i int, m sdk.Member) (err error) {
		chains[i], err = engines.Of(db).Handshake(ctx, m, trust)
		return err
	})
}

// awaitNewLeaves waits until every member presents another certificate to a client with the old trust.
func awaitNewLeaves(ctx context.Context, db *sdk.Database, before []steps.Chain) ([]steps.Chain, error) {
	after := make([]steps.Chain, len(db.Members))
	return after, db.EachMember(func(i int, m sdk.Member) error {
		return sdk.Await(ctx, "a new certificate", sdk.Patience, func(ctx context.Context) (err error) {
			if after[i], err = engines.Of(db).Handshake(ctx, m, db.CA); err != nil {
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
		return sdk.Violation("%w", err)
	}
	return err
}

// saveOverlap lets an auditor judge the overlap again with another TLS library.
func saveOverlap(t *sdk.T, db *sdk.Database, newCA []byte, chains []steps.Chain) error {
	errs := []error{t.Save("overlap/old-ca.pem", db.CA), t.Save("overlap/new-ca.pem", newCA)}
	for i, m := range db.Members {
		errs = append(errs, t.Save("overlap/"+m.Pod+".chain.pem", steps.EncodeCertificates(chains[i])))
	}
	return errors.Join(errs...)
}

// renewalTraffic is a client that opens a new connection for each request while certificates change.
type renewalTraffic struct {
	t    *sdk.T
	db   *sdk.Database
	load *workload.Workload
}

func startRenewalTraffic(ctx context.Context, t *sdk.T, db *sdk.Database) (*renewalTraffic, error) {
	// Each operation includes a handshake and a login, which a busy host makes slow.
	load, err := workload.Start(ctx, engines.Of(db), workload.Config{Clients: 1, Reconnect: true, Timeout: 5 * time.Second, Promise: steps.Promise(t)})
	if err != nil {
		return nil, err
	}
	traffic := &renewalTraffic{t: t, db: db, load: load}
	if err := traffic.flowing(ctx); err != nil {
		load.Close()
		return nil, fmt.Errorf("starting the client: %w", err)
	}
	return traffic, nil
}

func (r *renewalTraffic) abandon() { r.load.Close() }

func (r *renewalTraffic) flowing(ctx context.Context) error {
	return sdk.Await(ctx, "confirmed writes on new connections", sdk.Patience, r.load.AwaitConfirmed)
}

func (r *renewalTraffic) judge(ctx context.Context) {
	if !r.t.Passed(checkLeafRenewed.ID) && !r.t.Passed(checkCAOverlap.ID) {
		r.t.Record(ctx, checkUnderTraffic.Result(evidence.Inconclusive, "no renewal was completed"))
		return
	}
	flowing := r.flowing(ctx)
	bounded, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	history := r.load.Finish(bounded, r.db.Hosts())
	gap := check.LongestWriteOutage(history)
	r.t.Measure("renewal.longest-gap", gap.Seconds(), "s")
	for _, m := range check.LossFigures(history) {
		r.t.Measure(m.Name, m.Value, m.Unit)
	}

	lost := check.NoLostWrites(history)
	r.t.Record(ctx, checkUnderTraffic.Result(lost.Verdict, lost.Observed))
	r.t.Judge(ctx, checkUnderTraffic, func() (string, error) {
		var saved bytes.Buffer
		if err := check.WriteHistory(&saved, history); err != nil {
			return "", err
		}
		if err := r.t.Save(check.HistoryFile, saved.Bytes()); err != nil {
			return "", err
		}
		return fmt.Sprintf("it opened %d connections, and the longest gap between its writes was %.2f s", r.load.Connections(), gap.Seconds()), flowing
	})
}
