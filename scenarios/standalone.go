package scenarios

import (
	"context"
	"slices"
	"time"
)

var basicChecks = slices.Concat([]string{
	"members.healthy",
	"tls.plaintext-refused", "tls.untrusted-refused", "tls.hostname-refused", "auth.anonymous-refused",
	"data.bson-round-trip", "auth.app-scoped", "monitoring.live",
}, renewalChecks)

func standalone() Scenario {
	return Scenario{
		Name:      "standalone",
		Summary:   "One member: health, TLS, accounts, data, metrics and certificate renewal",
		Checks:    basicChecks,
		Needs:     []string{OpCreate},
		NeedsData: true,
		Timeout:   10 * time.Minute,
		Run:       func(ctx context.Context, t *T) error { return runBasics(ctx, t, 1) },
	}
}

func cluster() Scenario {
	return Scenario{
		Name:      "cluster",
		Summary:   "Three members: the same against each, and secondaries refuse writes",
		Checks:    slices.Concat(basicChecks, []string{"replica.write-refused"}),
		Needs:     []string{OpCreate},
		NeedsData: true,
		Timeout:   10 * time.Minute,
		Run:       func(ctx context.Context, t *T) error { return runBasics(ctx, t, 3) },
	}
}

func runBasics(ctx context.Context, t *T, members int) error {
	args := Args{Name: "db", Members: members}

	t.Step("create the database")
	db, healthy := createHealthy(ctx, t, args)
	if !healthy {
		return nil
	}

	t.Step("try to get in without TLS, trust or an account")
	checkRefusals(ctx, t, db)

	t.Step("write and read")
	checkRoundTrip(ctx, t, db)
	checkAppScoped(ctx, t, db)
	checkMonitoring(ctx, t, db)
	if members > 1 {
		checkReplicasRefuseWrites(ctx, t, db)
	}

	return checkRenewals(ctx, t, db, args)
}
