//go:build e2e

package recovery

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

// operator takes a backup in the test's own way, and finds the databases that the test has given it.
type operator struct {
	sdk.Fixture
	backUp    func()
	databases map[string]*sdk.Database
	declared  []string
}

func (*operator) Engine() string                      { return evidence.EnginePostgres }
func (o *operator) Declares(name string) bool         { return slices.Contains(o.declared, name) }
func (*operator) BackupKeys(sdk.Args) (string, error) { return "", nil }

func (o *operator) Start(_ context.Context, operation string, _ sdk.Args) (sdk.Operation, error) {
	if operation == sdk.OpBackup {
		o.backUp()
	}
	return scenariotest.Operation(func(context.Context) error { return nil }), nil
}

func (o *operator) Database(_ context.Context, args sdk.Args) (*sdk.Database, error) {
	return o.databases[args.Name], nil
}

// alone presents one server as a database of its own.
func alone(c *pgtest.Cluster, i int) *sdk.Database {
	db := c.Database()
	db.Members, db.Dialer = db.Members[i:i+1], only{c, c.Servers[i]}
	return db
}

type only struct {
	cluster *pgtest.Cluster
	server  *pgtest.Server
}

func (o only) DialContext(ctx context.Context, network, _ string) (net.Conn, error) {
	return o.cluster.DialContext(ctx, network, o.server.Address())
}

// backedUpRun fills the source, has a backup taken during writes, and reaches the target as after a restore that created it.
func backedUpRun(t *testing.T, source *pgtest.Cluster, target *sdk.Database, backUp func()) (*recoveryRun, *operator) {
	o := &operator{
		declared:  []string{declaration.RestoreCreatesDatabase, declaration.RestoreBringsAccounts},
		databases: map[string]*sdk.Database{"target": target},
	}
	o.backUp = func() {
		writeOn := func() {
			from := source.Servers[0].SQL("SELECT count FROM assay.numbered1 WHERE id = -1")
			for source.Servers[0].SQL(fmt.Sprintf("SELECT count > %s + %d FROM assay.numbered1 WHERE id = -1", from, leastWrites)) != "t" {
				require.NoError(t, t.Context().Err())
			}
		}
		writeOn()
		backUp()
		writeOn()
	}
	r := &recoveryRun{T: newT(o), source: &instance{Database: alone(source, 0)}, target: &instance{args: sdk.Args{Name: "target"}}}
	r.Declared, r.spare = o, r.source
	require.NoError(t, r.source.connect(t.Context()))
	require.NoError(t, r.fill(t.Context()))
	require.NoError(t, r.backUp(t.Context()))
	require.NoError(t, r.reach(t.Context(), r.target, r.source))
	return r, o
}

// failures judges the target anew, and returns what each check that did not pass has observed. Only one that failed is under its plain id.
func failures(t *testing.T, r *recoveryRun) map[string]string {
	r.Recorder = newT(nil).Recorder
	r.checkRestored(t.Context())
	failed, checks := map[string]string{}, r.Finish(nil).Checks
	require.Len(t, checks, 7)
	for _, c := range checks {
		if c.Verdict == evidence.Fail {
			failed[c.ID] = c.Observed
		} else if c.Verdict != evidence.Pass {
			failed[c.ID+" "+string(c.Verdict)] = c.Observed
		}
	}
	return failed
}

func TestEachHarmToAPhysicalRestoreFailsItsCheck(t *testing.T) {
	t.Parallel()
	c := pgtest.Start(t, pgtest.Options{Replicas: 1})
	source, target := c.Servers[0], c.Servers[1]
	source.SQL("REVOKE CONNECT ON DATABASE app FROM PUBLIC")
	r, o := backedUpRun(t, c, alone(c, 1), func() {
		target.CatchUp(source)
		// A query that waited for the promotion would hold up the replay of the updates before it.
		target.SQL("SELECT pg_promote(false)")
		target.Await("SELECT NOT pg_is_in_recovery()")
	})
	require.Empty(t, failures(t, r))
	_, err := r.tryBroughtAccounts(t.Context())
	require.NoError(t, err)
	_, err = r.compareSource(t.Context())
	require.NoError(t, err)

	const foreignKeyTriggers = "UPDATE pg_trigger SET tgenabled = '%s' WHERE tgisinternal"
	for _, harm := range []struct {
		check          sdk.Check
		do, undo, said string
	}{
		{checkRowsIdentical, "UPDATE types SET c4 = '{1.1}'", "UPDATE types SET c4 = '{1.10,NaN,123456789012345678901234567890.000000000000000000001}'", "column 6"},
		{checkRowsIdentical, "INSERT INTO notes VALUES ('late')", "DELETE FROM notes WHERE note = 'late'", "4 rows, not 3"},
		{checkIndexesKept, "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'by_area'::regclass", "REINDEX INDEX by_area", "invalid"},
		{checkIndexesKept, "DROP INDEX by_profile", "CREATE INDEX by_profile ON customers USING gin (profile)", "by_profile"},
		{checkSchemaKept, "REFRESH MATERIALIZED VIEW totals WITH NO DATA", "REFRESH MATERIALIZED VIEW totals", "totals"},
		{checkSchemaKept, "ALTER TABLE readings_early DISABLE TRIGGER frozen", "ALTER TABLE readings_early ENABLE TRIGGER frozen", "frozen"},
		{checkConstraintsKept, "ALTER TABLE orders DROP CONSTRAINT positive", "ALTER TABLE orders ADD CONSTRAINT positive CHECK (total > 0) NOT VALID", "positive"},
		{checkConstraintsKept, fmt.Sprintf(foreignKeyTriggers, "D"), fmt.Sprintf(foreignKeyTriggers, "O"), "foreign key"},
		{checkSequencesKept, "SELECT setval('customers_id_seq', max(id)) FROM customers", "SELECT setval('customers_id_seq', 4, false)", "hand out 3 again"},
		{checkSequencesKept, "ALTER SEQUENCE countdown RESTART", "SELECT setval('countdown', 0)", "hand out 1000 again"},
		{checkSequencesKept, "SELECT setval('numbered_tickets', 133)", "SELECT setval('numbered_tickets', 1000000)", "during the backup"},
		{checkPointInTime, "DELETE FROM numbered0 WHERE id = 6", "INSERT INTO numbered0 (id) VALUES (6)", "not write 6"},
		{checkAllDatabases, "ALTER DATABASE app2 RENAME TO other", "ALTER DATABASE other RENAME TO app2", "app2 was not restored"},
	} {
		target.SQL("SET search_path = assay", harm.do)
		assert.Contains(t, failures(t, r)[harm.check.ID], harm.said, harm.do)
		target.SQL("SET search_path = assay", harm.undo)
	}
	require.Empty(t, failures(t, r))

	target.SQL(`ALTER ROLE "source-only" NOLOGIN`)
	_, err = r.tryBroughtAccounts(t.Context())
	assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err), "an account that did not come: %v", err)

	o.declared = []string{declaration.RestoreCreatesDatabase, declaration.RestoreReplaysArchive}
	short := failures(t, r)
	assert.Contains(t, short[checkRowsIdentical.ID], "3 rows, not 4", "a replay that stopped early")
	assert.Contains(t, short[checkPointInTime.ID], "were acknowledged")
	_, err = r.tryAccounts(t.Context())
	assert.True(t, sdk.IsViolation(err), "accounts that came undeclared: %v", err)

	// The source itself is what a replay to the end gives.
	restored := r.target
	r.target = r.source
	assert.Empty(t, failures(t, r))
	o.declared, r.archive = nil, engines.Of(r.source.Database).Archive()
	assert.Contains(t, failures(t, r)[checkRowsIdentical.ID], declaration.RestoreReplaysArchive)

	r.spare = restored
	require.NoError(t, restored.data.Empty(t.Context()))
	judge := r.aimAtSpare(t.Context())
	_, err = judge()
	require.NoError(t, err)
	target.SQL("UPDATE assay.notes SET note = 'seeded'")
	_, err = judge()
	assert.True(t, sdk.IsViolation(err), "a restore over a database that existed: %v", err)

	o.databases["target"].Members[0].ContainerID = "running"
	assert.True(t, sdk.IsViolation(r.servesNobody(t.Context(), restored)))

	source.SQL("DELETE FROM assay.orders")
	_, err = r.compareSource(t.Context())
	assert.True(t, sdk.IsViolation(err), err)
}

func tool(t *testing.T, s *pgtest.Server, program string, args ...string) *exec.Cmd {
	cmd := pgtest.Command(t, program, append(args, "--dbname", fmt.Sprintf("postgres://%s@%s/postgres", pgtest.AdminUser, s.Address()))...)
	cmd.Env = append(cmd.Env, "PGPASSWORD="+pgtest.AdminPassword)
	return cmd
}

func TestALogicalRestorePassesAndLaterOnesAreToldApart(t *testing.T) {
	t.Parallel()
	source, target := pgtest.Start(t, pgtest.Options{}), pgtest.Start(t, pgtest.Options{})
	r, _ := backedUpRun(t, source, target.Database(), func() {
		dump, err := tool(t, source.Servers[0], "pg_dumpall").Output()
		require.NoError(t, err)
		// The target has the two accounts and the database already, which psql only remarks on.
		load := tool(t, target.Servers[0], "psql", "-Xq")
		load.Stdin = strings.NewReader(string(dump))
		output, err := load.CombinedOutput()
		require.NoError(t, err, "%s", output)
	})
	require.Empty(t, failures(t, r))

	ctx, data := t.Context(), r.target.data
	o := &origin{instance: r.source, contents: r.seeded, proven: r.proven, rest: func(context.Context, engine.Dataset) error { return nil }}
	o.args.Name = "source's"
	assert.True(t, sdk.IsViolation(o.judgeCopy(ctx, fate{lastMark: 2}, data)), "no mark")
	for number, want := range []evidence.Verdict{evidence.Pass, evidence.Pass, evidence.Fail} {
		require.NoError(t, data.WriteMark(ctx, engine.Mark{Database: "source's", Number: 1 + number}))
		assert.Equal(t, want, scenariotest.VerdictOf(t, o.judgeCopy(ctx, fate{lastMark: 2}, data)))
	}
	target.Servers[0].SQL("DROP INDEX assay.by_area")
	assert.ErrorContains(t, o.judgeCopy(ctx, fate{lastMark: 3}, data), "by_area")

	require.NoError(t, data.WriteMark(ctx, engine.Mark{Database: "neighbour's", Number: 4}))
	assert.ErrorContains(t, o.judgeCopy(ctx, fate{lastMark: 4}, data), "holds the data of neighbour's")

	sets, err := data.Sets(ctx)
	require.NoError(t, err)
	assert.True(t, sdk.IsViolation(judgeRemains(sets, data.ReadAs(ctx, r.target.Application))), "what a damaged restore left is within reach")

	target.Servers[0].SQL("ALTER TABLE assay.notes OWNER TO postgres")
	assert.True(t, sdk.IsViolation(judgeServed(data.ReadAs(ctx, r.target.Application))), "a restore that lost the owner")
}

func TestARestoreThatDoesNothingNeitherRefusesNorReplaces(t *testing.T) {
	t.Parallel()
	source, spare := pgtest.Start(t, pgtest.Options{}), pgtest.Start(t, pgtest.Options{})
	r, o := backedUpRun(t, source, spare.Database(), func() {})
	r.spare, o.declared = r.target, nil
	_, err := r.restoreIntoUsed(t.Context())
	assert.True(t, sdk.IsViolation(err), err)
	require.NoError(t, r.spare.data.Empty(t.Context()))
	_, err = r.restoreInPlace(t.Context())
	assert.True(t, sdk.IsViolation(err), err)
}
