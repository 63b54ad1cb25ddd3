//go:build e2e

package upgrade

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// restorer says at once that a restore is done, and finds one database under every name.
type restorer struct {
	sdk.Fixture
	db *sdk.Database
}

func (restorer) Engine() string       { return evidence.EnginePostgres }
func (restorer) Supports(string) bool { return false }

func (restorer) Start(context.Context, string, sdk.Args) (sdk.Operation, error) {
	return scenariotest.Operation(func(context.Context) error { return nil }), nil
}

func (r restorer) Database(context.Context, sdk.Args) (*sdk.Database, error) { return r.db, nil }

func TestPostgresKeepsItsOldDataAndAccount(t *testing.T) {
	c, ctx := pgtest.Start(t, pgtest.Options{}), t.Context()
	db, s := c.Database(), c.Servers[0]
	u := &upgradeRun{Session: &traffic.Session{T: &sdk.T{Fixture: restorer{db: db}}, DB: db}, old: db, fresh: db}
	verdict := func(_ string, err error) evidence.Verdict { return scenariotest.VerdictOf(t, err) }

	assert.Equal(t, evidence.Fail, verdict(u.restore(ctx)), "nothing was restored")
	require.NoError(t, u.seed(ctx))
	assert.Equal(t, evidence.Pass, verdict(u.restore(ctx)))
	for _, harm := range [][2]string{
		{"DROP INDEX by_number", "CREATE INDEX by_number ON before_upgrade (number)"},
		{"UPDATE before_upgrade SET text = '' WHERE number = 7", "UPDATE before_upgrade SET text = 'row 7' WHERE number = 7"},
		{"UPDATE types SET c0 = true", "UPDATE types SET c0 = false"},
	} {
		s.SQL(harm[0])
		assert.Equal(t, evidence.Fail, verdict("", holdsSeed(ctx, db, db.Application)), harm[0])
		s.SQL(harm[1])
		require.NoError(t, holdsSeed(ctx, db, db.Application))
	}

	assert.Equal(t, evidence.Pass, verdict(u.tryOldAccount(ctx)))
	for _, harm := range []string{"ALTER TABLE probe OWNER TO postgres", "ALTER TABLE probe OWNER TO app; ALTER ROLE app PASSWORD 'another'"} {
		s.SQL(harm)
		assert.Equal(t, evidence.Fail, verdict(u.tryOldAccount(ctx)), harm)
	}
}

func TestPostgresMembersMustKeepTheirFilesAndRestartInSight(t *testing.T) {
	t.Parallel()
	c, ctx := pgtest.Start(t, pgtest.Options{Replicas: 1}), t.Context()
	c.AgeFiles()
	first, second := c.Servers[0], c.Servers[1]
	u := &upgradeRun{Session: &traffic.Session{DB: c.Database()}, old: c.Database()}
	for i := range u.DB.Members {
		u.DB.Members[i].ContainerID = c.Servers[i].Name
	}
	starts, err := steps.ReadStarts(ctx, u.DB)
	require.NoError(t, err)
	u.marks, err = u.Server().FileMarks(ctx)
	require.NoError(t, err)
	verdict := func(_ string, err error) evidence.Verdict { return scenariotest.VerdictOf(t, err) }

	u.DB.Members[0].PodUID = "new"
	assert.Equal(t, evidence.Pass, verdict(u.judgeFiles(ctx)))
	require.NoError(t, starts.NoneHidden(ctx, u.DB))

	second.Promote()
	first.Clone(second)
	first.Follow(second)
	assert.Equal(t, evidence.Inconclusive, verdict(u.judgeFiles(ctx)), "only an excused member has a new pod")
	assert.ErrorContains(t, starts.NoneHidden(ctx, u.DB), "db-0 was restarted inside its container")

	first.Promote()
	second.Clone(first)
	second.Follow(first)
	assert.Equal(t, evidence.Fail, verdict(u.judgeFiles(ctx)))
}
