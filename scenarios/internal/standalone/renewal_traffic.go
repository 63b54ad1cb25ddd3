package standalone

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/mongodb/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// renewalTraffic is a client that opens a new connection for each request while certificates change.
type renewalTraffic struct {
	t    *sdk.T
	db   *sdk.Database
	load *workload.Workload
}

func startRenewalTraffic(ctx context.Context, t *sdk.T, db *sdk.Database) (*renewalTraffic, error) {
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
