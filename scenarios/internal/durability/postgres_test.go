//go:build e2e

package durability

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

// servers finds real servers in place of pods.
type servers struct {
	sdk.Fixture
	cluster *pgtest.Cluster
}

func (f servers) Database(context.Context, sdk.Args) (*sdk.Database, error) {
	db := f.cluster.Database()
	for i := range db.Members {
		db.Members[i].ContainerID = "running"
	}
	return db, nil
}

// The operator of these servers says at once that any operation is done, and they have no pods.
func (servers) Start(context.Context, string, sdk.Args) (sdk.Operation, error) {
	return scenariotest.Operation(func(context.Context) error { return nil }), nil
}
func (servers) Supports(string) bool     { return true }
func (servers) Namespace() string        { return "test" }
func (servers) Client() client.WithWatch { return fake.NewFakeClient() }

func withLedger(t *testing.T, c *pgtest.Cluster, promise evidence.Promise) *database {
	recorder := sdk.NewRecorder("durability", scenariotest.Healthy{}, func(string) {})
	d := &database{T: &sdk.T{Fixture: servers{cluster: c}, Recorder: recorder}, losses: &losses{promise: promise}}
	d.ledger = &ledger{losses: d.losses}
	require.NoError(t, d.awaitHealthy(t.Context()))
	require.NoError(t, d.ledger.begin(t.Context(), d.db))
	return d
}

// survives returns the check after harm, which is done while the ledger is being written.
func survives(t *testing.T, check sdk.Check, c *pgtest.Cluster, promise evidence.Promise, harm func()) evidence.Check {
	d := withLedger(t, c, promise)
	d.testSurvival(t.Context(), check, func(context.Context) ([]sdk.Fault, error) {
		harm()
		return nil, nil
	})
	return d.Finish(nil).Checks[0]
}

// awaitWrites returns once the client has had an answer to a write that began after the call.
func awaitWrites(s *pgtest.Server) {
	for enough := s.SQL("SELECT count(*) + 3 FROM ledger"); s.SQL("SELECT count(*) >= "+enough+" FROM ledger") != "t"; {
		time.Sleep(writeInterval)
	}
}

func TestPostgreSQLMembersMustComeBackWithTheirData(t *testing.T) {
	asynchronous := func(limit int) evidence.Promise {
		return evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: limit}
	}
	restart := func(_ *pgtest.Cluster, primary, replica *pgtest.Server) {
		primary.Crash()
		replica.Crash()
		primary.Start()
		replica.Start()
	}
	failOver := func(c *pgtest.Cluster, primary, replica *pgtest.Server) {
		replica.Crash()
		awaitWrites(primary)
		primary.Crash()
		replica.Start()
		replica.Promote()
		c.Route(replica)
	}
	rewound := func(c *pgtest.Cluster, primary, replica *pgtest.Server) {
		failOver(c, primary, replica)
		primary.Rewind(replica)
		primary.Follow(replica)
	}
	copied := func(c *pgtest.Cluster, primary, replica *pgtest.Server) {
		failOver(c, primary, replica)
		primary.Clone(replica)
		primary.Follow(replica)
	}
	for name, tc := range map[string]struct {
		promise evidence.Promise
		harm    func(c *pgtest.Cluster, primary, replica *pgtest.Server)
		want    evidence.Verdict
		text    string
	}{
		"a crash":                    {evidence.Promise{}, restart, evidence.Pass, "in the files that it had before$"},
		"a loss against the promise": {evidence.Promise{}, rewound, evidence.Fail, `it lost \d+ of \d+ confirmed writes`},
		"a loss within the limit":    {asynchronous(10000), rewound, evidence.Pass, `^a failover lost \d+ .* had before$`},
		"a new copy for the primary": {asynchronous(10000), copied, evidence.Pass, `but for \[db-0\]`},
		"a new copy for a replica": {evidence.Promise{}, func(_ *pgtest.Cluster, primary, replica *pgtest.Server) {
			replica.Clone(primary)
			replica.Follow(primary)
		}, evidence.Fail, "^db-1: it lost its data"},
		"a loss without a failover": {asynchronous(10000), func(_ *pgtest.Cluster, primary, _ *pgtest.Server) {
			primary.SQL("DELETE FROM ledger WHERE id = 2")
		}, evidence.Fail, "no failover"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := pgtest.Start(t, pgtest.Options{Replicas: 1})
			c.AgeFiles()
			got := survives(t, checkAllKilled, c, tc.promise, func() { tc.harm(c, c.Servers[0], c.Servers[1]) })
			assert.Equal(t, tc.want, got.Verdict)
			assert.Regexp(t, tc.text, got.Observed)
		})
	}
}

func TestALonePostgreSQLMemberMustNotComeBackEmpty(t *testing.T) {
	t.Parallel()
	c := pgtest.Start(t, pgtest.Options{})
	got := survives(t, checkLoneReplaced, c, evidence.Promise{}, func() { c.Servers[0].SQL("DROP TABLE ledger") })
	assert.Equal(t, evidence.Fail, got.Verdict)
	assert.Regexp(t, "came back empty|it lost", got.Observed)

	db := c.Database()
	db.Name = "lost"
	assert.ErrorIs(t, engines.Of(db).Initialized(t.Context(), db.Members[0]), engine.ErrBlank)
}

func TestALostRowFailsEachLaterLookAtPostgreSQL(t *testing.T) {
	t.Parallel()
	c, ctx := pgtest.Start(t, pgtest.Options{}), t.Context()
	d := withLedger(t, c, evidence.Promise{})
	c.Servers[0].SQL("DELETE FROM ledger WHERE id = (SELECT max(id) FROM ledger)")
	d.testSurvival(ctx, checkAllReplaced, func(context.Context) ([]sdk.Fault, error) { return nil, nil })
	d.testRegrow(ctx)
	d.Judge(ctx, checkDataAgain, func() (string, error) { return d.createRetained(ctx, nil) })
	checks := d.Finish(nil).Checks
	require.Len(t, checks, 3)
	for _, got := range checks {
		assert.Equal(t, evidence.Fail, got.Verdict, got.ID)
		assert.Contains(t, got.Observed, "it lost 1 of", got.ID)
	}
}
