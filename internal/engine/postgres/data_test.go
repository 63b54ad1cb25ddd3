//go:build e2e

package postgres

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestValuesComeBackUnchangedWhateverTheServersSettings(t *testing.T) {
	c, db, e := start(t, pgtest.Options{Settings: []string{
		"DateStyle = 'German'", "IntervalStyle = 'sql_standard'", "TimeZone = 'Asia/Kathmandu'", "extra_float_digits = -3", "bytea_output = 'escape'",
	}})
	ctx := t.Context()
	require.NoError(t, e.WriteEveryType(ctx))
	require.NoError(t, e.WriteEveryType(ctx))
	require.NoError(t, e.EveryTypeIntact(ctx))
	c.Servers[0].SQL("UPDATE types SET c4[1] = 1.1")
	assertViolation(t, e.EveryTypeIntact(ctx), "the numeric[] in column c4")
	c.Servers[0].SQL("ALTER TABLE types DROP c4")
	assertViolation(t, e.EveryTypeIntact(ctx), "columns")

	const set = `a "set"; --`
	records := []engine.Record{{ID: 1, Text: `'"\,{}`}, {ID: -2, Text: "NULL"}, {}}
	require.NoError(t, engine.WithSession(e, engine.Client{Account: db.Application}, func(s engine.Session) error {
		none, err := s.Records(ctx, set)
		require.NoError(t, err)
		assert.Empty(t, none)
		require.NoError(t, s.Insert(ctx, set, records...))
		found, err := s.Records(ctx, set)
		assert.ElementsMatch(t, records, found)
		return err
	}))
}

func open(t *testing.T, e Engine, o engine.ListOptions) engine.Lists {
	o.Name = "lists"
	l, err := e.OpenLists(o)
	require.NoError(t, err)
	t.Cleanup(l.Close)
	return l
}

// appends returns the error of a write that has the outcome.
func appends(t *testing.T, l engine.Lists, key, value int64, ack engine.Ack, want check.Outcome) error {
	t.Helper()
	_, outcome, err := l.Append(t.Context(), key, value, ack)
	assert.Equal(t, want, outcome, "appending %d: %v", value, err)
	return err
}

func holds(t *testing.T, l engine.Lists, key int64, want ...int64) {
	t.Helper()
	_, values, err := l.Read(t.Context(), key)
	require.NoError(t, err)
	assert.Equal(t, want, values)
}

func TestListsReachTheMemberThatTheyAreSentTo(t *testing.T) {
	c, db, e := start(t, pgtest.Options{Replicas: 1})
	ctx := t.Context()
	var connections atomic.Int32
	service, replica := open(t, e, engine.ListOptions{}), open(t, e, engine.ListOptions{Host: db.Members[1].Host})
	fresh := open(t, e, engine.ListOptions{Reconnect: true, Connected: func() { connections.Add(1) }})

	holds(t, service, 1)
	var first sync.WaitGroup
	for key := range int64(4) {
		first.Go(func() { _ = appends(t, service, key, 1, engine.Ack{}, check.Confirmed) })
	}
	first.Wait()
	member, _, err := fresh.Append(ctx, 1, 2, engine.Ack{})
	require.NoError(t, err)
	assert.Equal(t, db.Members[0].Host, member)
	holds(t, fresh, 1, 1, 2)
	assert.GreaterOrEqual(t, connections.Load(), int32(2))

	require.NoError(t, replica.Ping(ctx))
	_, err = replica.ReadAll(ctx, "end")
	require.ErrorContains(t, err, "lacks the latest write")
	require.NoError(t, service.Mark(ctx, "end"))
	c.Servers[1].CatchUp(c.Servers[0])
	assertRefused(t, engine.NotPrimary, appends(t, replica, 1, 3, engine.Ack{}, check.Failed))
	state, err := replica.ReadAll(ctx, "end")
	require.NoError(t, err)
	assert.Equal(t, map[int64][]int64{0: {1}, 1: {1, 2}, 2: {1}, 3: {1}}, state.Lists)

	for _, to := range []*pgtest.Server{nil, c.Servers[1]} {
		c.Route(to)
		lagging := open(t, e, engine.ListOptions{})
		assert.Error(t, appends(t, lagging, 1, 4, engine.Ack{}, check.Failed))
		_, _, err = lagging.Read(ctx, 1)
		assert.Error(t, err, "a replica does not answer for the primary")
	}
}

const waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

func TestAWriteThatNoReplicaHasIsNeitherConfirmedNorShown(t *testing.T) {
	c, db, e := start(t, pgtest.Options{Replicas: 1, Synchronous: true})
	ctx, primary, replica, brief := t.Context(), c.Servers[0], c.Servers[1], engine.Ack{Within: 2 * time.Second}
	l := open(t, e, engine.ListOptions{Host: db.Members[0].Host})
	require.NoError(t, appends(t, l, 1, 1, engine.Ack{}, check.Confirmed))
	require.ErrorContains(t, e.AwaitMissed(ctx, db.Members[0], db.Members[1], time.Second), "to miss db-1")

	replica.Pause()
	assertRefused(t, engine.Unreplicated, appends(t, l, 1, 2, brief, check.Ambiguous))
	assertRefused(t, engine.Unreplicated, appends(t, l, 1, 3, engine.Ack{Within: sdk.Patience / 2}, check.Failed))
	// Had the client cancelled the write that it gave up on, the wait would be over and the value there.
	assert.Equal(t, "1", primary.SQL("SELECT count(*) "+waiting))
	holds(t, l, 1, 1)
	require.NoError(t, appends(t, l, 2, 4, engine.Ack{Alone: true}, check.Confirmed))
	assertRefused(t, engine.Unreplicated, appends(t, l, 2, 5, brief, check.Ambiguous))
	require.NoError(t, e.AwaitMissed(ctx, db.Members[0], db.Members[1], sdk.Patience))

	replica.Resume()
	primary.Await("SELECT count(*) = 0 " + waiting)
	holds(t, l, 1, 1, 2)

	replica.Stop()
	for key, end := range map[int64]string{3: "pg_cancel_backend", 4: "pg_terminate_backend"} {
		var write sync.WaitGroup
		write.Go(func() { _ = appends(t, l, key, 6, engine.Ack{}, check.Ambiguous) })
		primary.Await("SELECT count(*) = 1 " + waiting)
		primary.SQL("SELECT " + end + "(pid) " + waiting)
		write.Wait()
		primary.Await("SELECT count(*) = 0 " + waiting)
	}

	holds(t, l, 3, 6)
	primary.Pause()
	silent, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, outcome, err := l.Append(silent, 5, 7, engine.Ack{Within: time.Second})
	assert.NotEqual(t, check.Confirmed, outcome)
	assert.NotErrorAs(t, err, new(*engine.Refusal), "silence is no refusal")
}
