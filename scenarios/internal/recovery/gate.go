package recovery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/s3gate"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	gatePod = "assay-s3-gate"
	// midway is more than S3's smallest part, and less than the source's ballast, which no compression shrinks.
	midway = engine.BallastRecords * engine.BallastBytes * 3 / 4
)

var (
	refuseAtOnce = s3gate.Rule{Action: s3gate.Refuse}
	refuseMidway = s3gate.Rule{Action: s3gate.Refuse, After: midway}
	holdMidway   = s3gate.Rule{Action: s3gate.Hold, After: midway}
)

// storeGate is what the operator takes for the S3 server.
type storeGate interface {
	Set(context.Context, s3gate.Rule) error
	Report(context.Context) (s3gate.Report, error)
}

// startGate returns the store as the operator is to see it. The endpoint is the pod's own address, since
// a Service could hide which pod an upload comes from.
func (r *recoveryRun) startGate(ctx context.Context, store sdk.Store) (sdk.Store, error) {
	pod, err := r.StartAgent(ctx, sdk.Agent{Name: gatePod, Role: "s3-gate", Args: []string{"s3-gate", store.Endpoint}, InCompanion: true})
	if err != nil {
		return store, err
	}
	r.gate, store.Endpoint = s3gate.NewClient(pod.Dialer.DialContext), "http://"+net.JoinHostPort(pod.IP, s3gate.Port)
	return store, nil
}

// underRule applies a rule while observe runs, and records it as a fault. It is an error if the rule struck nothing.
func (r *recoveryRun) underRule(ctx context.Context, rule s3gate.Rule, observe func() error) (struck int, err error) {
	// A struck piece of the log would pass for the backup's upload, and a failing archiver would spoil later backups.
	if r.archive != nil {
		rule.Spare = r.archive.Segments()
	}
	if err := r.gate.Set(ctx, rule); err != nil {
		return 0, err
	}
	fault := evidence.Fault{Kind: string(rule.Action) + "-uploads", Target: gatePod, Start: time.Now().UTC()}
	err = observe()
	report, unread := r.gate.Report(ctx)
	err = errors.Join(err, unread, r.gate.Set(context.WithoutCancel(ctx), s3gate.Rule{}))
	if struck = total(report.Struck); struck == 0 {
		return 0, errors.Join(err, fmt.Errorf("no upload came for the store to %s after %d bytes", rule.Action, rule.After))
	}
	fault.End = time.Now().UTC()
	fault.Proofs = []string{fmt.Sprintf("held: after %d bytes from each client, the gate struck these uploads, by address: %v", rule.After, report.Struck)}
	r.Fault(fault)
	return struck, err
}

func total(counts map[string]int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}
