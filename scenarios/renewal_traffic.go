package scenarios

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/mongodb/workload"
)

// renewalTraffic is a client that opens a new connection for each request while certificates change.
type renewalTraffic struct {
	t    *T
	db   *Database
	load *workload.Workload
}

func startRenewalTraffic(ctx context.Context, t *T, db *Database) (*renewalTraffic, error) {
	// Each operation includes a handshake and a login, which a busy host makes slow.
	load, err := workload.Start(ctx, workload.Config{Options: db.Options(db.Application), Database: db.Name, Clients: 1, Reconnect: true, Timeout: 5 * time.Second})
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
	return Await(ctx, "confirmed writes on new connections", patience, r.load.AwaitConfirmed)
}

func (r *renewalTraffic) judge(ctx context.Context) {
	const (
		id       = "renewal.under-traffic"
		expected = "a client that keeps writing on new connections loses no acknowledged write, and still writes afterwards"
	)
	if !r.t.passed("renewal.leaf") && !r.t.passed("renewal.ca-overlap") {
		r.t.Record(ctx, evidence.Check{ID: id, Verdict: evidence.Inconclusive, Expected: expected, Observed: "no renewal was completed"})
		return
	}
	flowing := r.flowing(ctx)
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	history := r.load.Finish(bounded, r.db.Hosts())
	gap := check.LongestWriteOutage(history)
	r.t.Measure("renewal.longest-gap", gap.Seconds(), "s")

	lost := check.NoLostWrites(history)
	lost.ID, lost.Expected = id, expected
	r.t.Record(ctx, lost)
	r.t.Check(ctx, id, expected, func() (string, error) {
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
