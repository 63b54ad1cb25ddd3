// Package isolation is the built-in scenario isolation.
package isolation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	members = 3
	// overlap is how long the cut lasts once another member has taken over.
	overlap = 10 * time.Second
)

var checkRejoins = sdk.Check{
	ID:       "isolation.rejoins",
	Expected: "after the healing, the old primary is a replica with the same data as the new one, or a new member has taken its place",
	Manual: "After the cut is healed, the database has the requested members again, all healthy and with the same data as the primary. " +
		"The old primary is a replica, or has been replaced by a new member, or has been handed the role back; the message says which. " +
		"The check is inconclusive if no other member had taken over.",
}

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "isolation",
		Summary:   "The primary is cut off as on a lost node, with one client on its side",
		Suite:     2,
		Needs:     []string{sdk.OpCreate},
		Engines:   evidence.Engines(),
		NeedsData: true,
		Timeout:   15 * time.Minute,
		Run:       run,
	}.With(append([]sdk.Check{steps.MembersHealthy, check.SingleWriterCheck, checkRejoins}, check.HistoryChecks()...)...)
}

func run(ctx context.Context, t *sdk.T) error {
	var session *traffic.Session
	var unproven error
	err := traffic.Run(ctx, t, members, func(ctx context.Context, tr *traffic.Session) {
		session, unproven = tr, isolateAndHeal(ctx, tr)
	})
	if session == nil {
		return err
	}
	// Two writers are a failure whatever became of the cut, but a pass needs its proof.
	verdict := check.SingleWriter(session.Saved)
	if unproven != nil && verdict.Verdict != evidence.Fail {
		verdict.Verdict, verdict.Observed = evidence.Inconclusive, unproven.Error()
	}
	t.Record(ctx, verdict)
	return err
}

// isolateAndHeal returns why the cut does not count, if it does not.
func isolateAndHeal(ctx context.Context, tr *traffic.Session) error {
	old := tr.Primary
	tr.Step("connect a client on the side of " + old.Pod)
	side, err := startSideClient(ctx, tr)
	if err != nil {
		tr.Abandon(ctx, err, checkRejoins)
		return err
	}
	defer side.stop()

	tr.Step("isolate " + old.Pod)
	cut, err := tr.Isolate(ctx, tr.DB, old, side.pod)
	if err != nil {
		tr.Abandon(ctx, err, checkRejoins)
		return err
	}
	tookOver := false
	unproven := sdk.Under(ctx, func() error {
		if tookOver = awaitTakeover(ctx, tr); !tookOver {
			return nil
		}
		tr.Step("write on both sides")
		return errors.Join(side.awaitAttempts(ctx, overlap), sdk.Inconclusive(sdk.AwaitEvent(ctx, "clients to be served", sdk.Patience, tr.Clients.AwaitConfirmed)))
	}, cut)

	tr.Step("wait for " + old.Pod + " to rejoin")
	tr.Judge(ctx, checkRejoins, func() (string, error) {
		if err := settle(ctx, tr); err != nil {
			return "", err
		}
		side.stop()
		tr.Clients.Stop()
		observed, err := sameData(ctx, tr)
		switch {
		case err != nil:
			return "", err
		case !tookOver:
			return "", errors.Join(fmt.Errorf("no other member took over, so %s had nothing to rejoin", old.Pod), unproven)
		}
		return fate(old, tr.DB.Members, tr.Primary) + "; " + observed, nil
	})
	return unproven
}

// awaitTakeover does not blame an operator that waits for its primary to come back, which is one way to have a single writer.
func awaitTakeover(ctx context.Context, tr *traffic.Session) bool {
	return sdk.AwaitEvent(ctx, "another member than "+tr.Primary.Pod+" to confirm writes", sdk.NodeGrace+tr.Server().FailoverPatience(), func(ctx context.Context) error {
		_, err := tr.Clients.AwaitWriteElsewhere(ctx, tr.Primary.Host)
		return err
	}) == nil
}
