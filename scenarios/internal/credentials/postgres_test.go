//go:build e2e

package credentials

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestPostgreSQLPasswordsAreJudgedOnEveryMember(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t, pgtest.Options{Replicas: 1})
	primary, replica, before, after := cluster.Servers[0], cluster.Servers[1], cluster.Database(), cluster.Database()
	after.Application.Password, after.Admin.Password = "new", "new"

	for _, of := range []account{application, administrator} {
		c := &change{T: &sdk.T{Fixture: scenariotest.Finds{DB: after}}, account: of, db: before, old: of.of(before)}
		role := c.old.Username
		require.NoError(t, c.control(t.Context()))
		expect := func(when string, accepted, refused evidence.Verdict) {
			gotAccepted, gotRefused := c.look(t.Context())
			assert.Equal(t, accepted, scenariotest.VerdictOf(t, gotAccepted), "%s, %s: %v", role, when, gotAccepted)
			assert.Equal(t, refused, scenariotest.VerdictOf(t, gotRefused), "%s, %s: %v", role, when, gotRefused)
		}
		expect("only in the Secret", fail, fail)

		replica.CatchUp(primary)
		replica.SQL("SELECT pg_wal_replay_pause()")
		replica.Await("SELECT pg_get_wal_replay_pause_state() = 'paused'")
		primary.SQL("ALTER ROLE " + role + " PASSWORD 'new'")
		expect("only on the primary", fail, fail)

		replica.SQL("SELECT pg_wal_replay_resume()")
		replica.CatchUp(primary)
		expect("everywhere", pass, pass)

		if of.use == application.use {
			primary.SQL("REVOKE SELECT ON probe FROM " + role)
			expect("without its rights", fail, unknown)
		}
	}
}

func TestAPostgreSQLMembersChainMustBeValidForTheService(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t, pgtest.Options{})
	for want, edit := range map[string]func(*sdk.Database){
		"":                  func(*sdk.Database) {},
		"not other.test":    func(db *sdk.Database) { db.Service = "other.test:5432" },
		"unknown authority": func(db *sdk.Database) { db.CA = bundleOf(issue(t, nil, true, time.Hour)) },
	} {
		var w watch
		db := cluster.Database()
		edit(db)
		require.NoError(t, w.look(t.Context(), scenariotest.Finds{DB: db}, sdk.Args{}))
		if want == "" {
			assert.NoError(t, w.invalid)
			assert.ErrorContains(t, w.renewed(1), "still ends at")
			continue
		}
		assert.True(t, sdk.IsViolation(w.invalid), want)
		assert.ErrorContains(t, w.invalid, want)
	}
}

func TestARenewalFromAnotherCALosesPostgreSQLsClients(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t, pgtest.Options{})
	var w watch
	renewed := func(times int) {
		require.NoError(t, sdk.Await(t.Context(), "the renewal", sdk.Patience, func(ctx context.Context) error {
			return errors.Join(w.look(ctx, scenariotest.Finds{DB: cluster.Database()}, sdk.Args{}), w.renewed(times))
		}))
	}
	renewed(0)
	cluster.Renew()
	renewed(1)
	require.NoError(t, w.distrusted)

	cluster.ReplaceCA()
	renewed(2)
	assert.True(t, sdk.IsViolation(w.distrusted), w.distrusted)
}
