//go:build e2e

package qualify_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/scenarios/sdk"
)

// TestPostgresDefectsOnLoopback plays a careless operator of real servers, for the defects that would take
// minutes each in a lab.
func TestPostgresDefectsOnLoopback(t *testing.T) {
	t.Parallel()
	t.Run("a second primary", func(t *testing.T) {
		o := newCareless(t, 2)
		o.Servers[2].Promote()
		requireFailed(t, o.run("cluster"), map[string]string{"members.healthy": "2 primaries"})
	})
	t.Run("a value is rounded, and a replica acknowledges a write", func(t *testing.T) {
		o := newCareless(t, 2)
		o.Servers[0].SQL(`CREATE FUNCTION round_off() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN ALTER TABLE IF EXISTS types ALTER c3 TYPE float8; END'`,
			"SET ROLE "+pgtest.ApplicationUser, "CREATE TABLE direct (id bigint, text text)", "CREATE RULE swallow AS ON INSERT TO direct DO INSTEAD NOTHING",
			"RESET ROLE", "CREATE EVENT TRIGGER round_off ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION round_off()")
		requireFailed(t, o.run("cluster"), map[string]string{"data.sql-round-trip": "the bigint in column c3", "replica.write-refused": "db-1"})
	})
	t.Run("a renewal loses writes", func(t *testing.T) {
		o := newCareless(t, 0)
		o.operations[sdk.OpRenew] = func(sdk.Args) { o.loseWrites(); o.Renew() }
		requireFailed(t, o.run("standalone"), map[string]string{"renewal.under-traffic": "lacks"})
	})
	t.Run("scaling loses writes", func(t *testing.T) {
		o := newCareless(t, 2)
		o.operations[sdk.OpScale] = func(args sdk.Args) {
			// Clients read only the newest list, so a loss goes unread if that is just full. Of these two, one is not.
			o.loseWrites()
			o.awaitWrites()
			if o.loseWrites(); args.Members > len(o.Servers) {
				o.AddReplica(o.primary)
			} else {
				o.Servers[args.Members].Stop()
			}
		}
		requireFailed(t, o.run("scaling"), map[string]string{"scale.3-4": "lacks", "scale.4-3": "lacks", "history.linearizable": "missed value"})
	})
	t.Run("a failover goes to a replica that is behind", func(t *testing.T) {
		o := newCareless(t, 2)
		o.pauses = true
		requireFailed(t, o.run("scaling"), map[string]string{
			"failover.elected": "db-1", "quorum.majority-refused": "all secondaries paused", "history.no-lost-writes": "lacks",
		})
	})
	t.Run("the old primary comes back with other rows", func(t *testing.T) {
		requireFailed(t, newCareless(t, 2).run("isolation"), map[string]string{"isolation.rejoins": "has caught up, but", "isolation.single-writer": "db-0"})
	})
	t.Run("a restart loses writes", func(t *testing.T) {
		requireFailed(t, newCareless(t, 2).run("chaos"), map[string]string{"chaos.recovers": "kill", "history.no-lost-writes": "lacks"})
	})
}

// careless is the fixture, the faults and the surroundings of a scenario whose database is on loopback.
type careless struct {
	sdk.Fixture
	*pgtest.Cluster
	t          *testing.T
	primary    *pgtest.Server
	operations map[string]func(sdk.Args)
	pauses     bool
}

var errNotOnLoopback = fmt.Errorf("%w on loopback", errors.ErrUnsupported)

func newCareless(t *testing.T, replicas int) *careless {
	c := pgtest.Start(t, pgtest.Options{Replicas: replicas})
	return &careless{Cluster: c, t: t, primary: c.Servers[0], operations: map[string]func(sdk.Args){sdk.OpCreate: func(sdk.Args) {}}}
}

func (o *careless) run(name string) evidence.Scenario {
	suite, err := scenarios.Suite(2)
	require.NoError(o.t, err)
	suite, err = scenarios.WithSizes(suite, []int{3, 4, 3})
	require.NoError(o.t, err)
	scenario := suite[slices.IndexFunc(suite, func(s scenarios.Scenario) bool { return s.Name == name })]
	recorder := sdk.NewRecorder(name, o, func(string) {})
	require.NoError(o.t, scenario.Run(o.t.Context(), &sdk.T{Fixture: o, Recorder: recorder}))
	return recorder.Finish(nil)
}

func (o *careless) Disturbed(context.Context) error          { return nil }
func (o *careless) Healthy(context.Context, time.Time) error { return nil }
func (o *careless) Namespace() string                        { return "test" }
func (o *careless) Engine() string                           { return evidence.EnginePostgres }
func (o *careless) Promise() evidence.Promise                { return evidence.Promise{} }
func (o *careless) Client() client.WithWatch                 { return fake.NewFakeClient() }
func (o *careless) CanDeleteVolumes() bool                   { return false }
func (o *careless) Save(string, []byte) error                { return nil }
func (o *careless) Supports(operation string) bool           { return o.operations[operation] != nil }
func (o *careless) Faults(context.Context) sdk.Faults        { return carelessFaults{o: o} }

func (o *careless) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return o.Cluster.DialContext(ctx, network, address)
}

func (o *careless) Start(_ context.Context, operation string, args sdk.Args) (sdk.Operation, error) {
	if !o.Supports(operation) {
		return nil, errNotOnLoopback
	}
	return action(func() { o.operations[operation](args) }), nil
}

func (o *careless) Database(_ context.Context, args sdk.Args) (*sdk.Database, error) {
	db := o.Cluster.Database()
	db.Members = db.Members[:args.Members]
	for i := range db.Members {
		db.Members[i].ContainerID = "none"
	}
	return db, nil
}

// awaitWrites returns once the primary has committed so many more that some must have been confirmed.
func (o *careless) awaitWrites() {
	const next = "pg_snapshot_xmax(pg_current_snapshot())::text::bigint"
	o.primary.Await(fmt.Sprintf("SELECT %s > %s + 6", next, o.primary.SQL("SELECT "+next)))
}

// loseWrites empties the table that the clients of a history write to.
func (o *careless) loseWrites() {
	o.primary.SQL("DELETE FROM " + o.historyTable())
}

func (o *careless) historyTable() string {
	return o.primary.SQL("SELECT quote_ident(tablename) FROM pg_tables WHERE tablename ~ '^history_[^_]+$'")
}

// followPrimary makes replicas of servers that have gone another way.
func (o *careless) followPrimary(servers ...*pgtest.Server) {
	for _, s := range servers {
		s.Rewind(o.primary)
		s.Follow(o.primary)
	}
}

func (o *careless) StartAgent(context.Context, sdk.Agent) (*sdk.AgentPod, error) {
	return &sdk.AgentPod{Dialer: o.Cluster}, nil
}

// Isolate promotes a replica beside the primary. Replication is physical, so only a row policy can then make a copy differ.
func (o *careless) Isolate(context.Context, *sdk.Database, sdk.Member, *sdk.AgentPod) (sdk.Fault, error) {
	old := o.primary
	o.primary = o.Servers[1]
	o.primary.Promote()
	o.Route(o.primary)
	// The Service's clients must leave the old primary, and the one on its side connects again.
	old.SQL("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'assay'")
	return action(func() {
		o.followPrimary(old, o.Servers[2])
		table := o.historyTable()
		o.primary.SQL("CREATE POLICY hide ON "+table+" USING (key > 0 OR inet_server_addr() <> '"+old.IP+"')",
			"ALTER TABLE "+table+" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	}), nil
}

// action is an operation that does its work when it is waited for, or a fault that does it to heal.
type action func()

func (a action) Wait(context.Context) error    { a(); return nil }
func (a action) Heal(context.Context) error    { a(); return nil }
func (a action) Confirm(context.Context) error { return nil }

type carelessFaults struct {
	sdk.Faults
	o *careless
}

func (f carelessFaults) server(m sdk.Member) *pgtest.Server {
	return f.o.Servers[slices.IndexFunc(f.o.Servers, func(s *pgtest.Server) bool { return s.Name == m.Pod })]
}

// Pause replaces a paused primary with a replica that has missed its last writes.
func (f carelessFaults) Pause(_ context.Context, _ *sdk.Database, m sdk.Member) (sdk.Fault, error) {
	o, paused, next := f.o, f.server(m), f.o.Servers[1]
	switch {
	case !o.pauses:
		return nil, errNotOnLoopback
	case paused != o.primary:
		paused.Pause()
		return action(paused.Resume), nil
	}
	next.Set("primary_conninfo", "")
	o.awaitWrites()
	paused.Pause()
	o.primary = next
	next.Promote()
	// The Service follows later, so that the scenario still finds the old primary to have confirmed the last write.
	time.AfterFunc(time.Second, func() { o.Route(next) })
	return action(func() { o.followPrimary(paused, o.Servers[2]) }), nil
}

func (f carelessFaults) KillContainer(_ context.Context, _ *sdk.Database, m sdk.Member) (sdk.Fault, error) {
	f.server(m).Crash()
	return action(func() { f.server(m).Start(); f.o.loseWrites() }), nil
}

func (carelessFaults) Partition(context.Context, *sdk.Database, sdk.Member) (sdk.Fault, error) {
	return nil, errNotOnLoopback
}

func (carelessFaults) DeletePod(context.Context, *sdk.Database, sdk.Member) (sdk.Fault, error) {
	return nil, errNotOnLoopback
}

func (carelessFaults) Close() error { return nil }
