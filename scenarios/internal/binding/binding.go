// Package binding is the built-in scenario binding.
package binding

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/agent/application"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/app"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	ordersCollection = "orders"
)

// Scenario returns the scenario with its checks.
func Scenario() sdk.Scenario {
	return sdk.Scenario{
		Name:      "binding",
		Summary:   "Applications that have only a binding Secret: access, network isolation, a new CA and revocation",
		Needs:     []string{sdk.OpCreate, sdk.OpBind},
		NeedsData: true,
		Timeout:   10 * time.Minute,
		Run:       run,
	}.With(steps.MembersHealthy, checkDiscovers, checkUnboundBlocked, checkTrustRefreshed, checkRevoked)
}

func run(ctx context.Context, t *sdk.T) error {
	args := sdk.Args{Name: "db", Members: 3}

	t.Step("create the database, and prove that the cluster enforces NetworkPolicy")
	proof := steps.InBackground(func() (*canary, error) { return proveEnforcement(ctx, t) })
	db, healthy := steps.CreateHealthy(ctx, t, args)
	canary, unenforced := proof()
	if !healthy {
		return nil
	}

	t.Step("try the members while nothing is bound")
	shut := unenforced
	if shut == nil {
		shut = shutByDefault(ctx, t, db, canary)
	}
	if shut != nil {
		t.Abandon(ctx, shut, checkUnboundBlocked)
	}

	t.Step("bind two applications")
	var first, second *app.Pod
	if !t.Judge(ctx, checkDiscovers, func() (string, error) {
		other := steps.InBackground(func() (*app.Pod, error) { return app.Bind(ctx, t, args, "second") })
		var err, otherErr error
		first, err = app.Bind(ctx, t, args, "first")
		if second, otherErr = other(); err != nil || otherErr != nil {
			return "", errors.Join(err, otherErr)
		}
		return discoverAndWrite(ctx, first, db)
	}) {
		return nil
	}
	if shut == nil {
		t.Judge(ctx, checkUnboundBlocked, func() (string, error) { return onlyBoundReaches(ctx, db, first, canary.outsider) })
	}

	t.Step("rotate the CA")
	t.Judge(ctx, checkTrustRefreshed, func() (string, error) { return refreshTrust(ctx, t, db, args, first, second) })

	t.Step("remove the first binding")
	t.Judge(ctx, checkRevoked, func() (string, error) { return revoke(ctx, t, db, args, first, second, unenforced) })
	return nil
}

func discoverAndWrite(ctx context.Context, a *app.Pod, db *sdk.Database) (string, error) {
	if err := a.AwaitAccess(ctx); err != nil {
		return "", err
	}
	found, err := a.Ask(ctx, application.Discover, application.Request{})
	if err != nil {
		return "", fmt.Errorf("%w; the driver saw %v", err, found.Members)
	}
	if err := judgeDiscovery(db.Hosts(), found.Members); err != nil {
		return "", err
	}
	doc, err := mongodb.EveryType(mongodb.RoundTripID)
	if err != nil {
		return "", err
	}
	if err := a.Write(ctx, ordersCollection, doc); err != nil {
		return "", steps.JudgeOwn("write", mongodb.Sorted(err))
	}
	got, err := a.Read(ctx, ordersCollection, mongodb.RoundTripID)
	if err != nil {
		return "", steps.JudgeOwn("read", mongodb.Sorted(err))
	}
	return fmt.Sprintf("it found %v, verified each one's certificate, and read back all %d bytes that it wrote", db.Hosts(), len(doc)), mongodb.SameBytes(doc, got)
}

func judgeDiscovery(hosts []string, found []application.Member) error {
	var listed []string
	for _, m := range found {
		if m.Kind != "RSPrimary" && m.Kind != "RSSecondary" {
			return sdk.Violation("the driver sees %s as %s", m.Host, m.Kind)
		}
		if !m.Verified {
			return sdk.Violation("the binding made the driver talk to %s without verified TLS", m.Host)
		}
		listed = append(listed, m.Host)
	}
	if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(hosts))) {
		return sdk.Violation("the driver found [%s], not %v", strings.Join(listed, " "), hosts)
	}
	return nil
}
