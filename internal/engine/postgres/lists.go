package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine"
)

const listColumns = "key bigint PRIMARY KEY, items bigint[] NOT NULL"

// OpenLists keeps each list in a row.
func (e Engine) OpenLists(o engine.ListOptions) (engine.Lists, error) {
	config, err := e.poolConfig(engine.Client{Host: o.Host, Account: e.db.Application})
	if err != nil {
		return nil, err
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		member, err := e.prepare(ctx, conn, o.Host)
		conn.PgConn().CustomData()[keyMember] = member
		if err == nil && o.Connected != nil {
			o.Connected()
		}
		return err
	}
	if o.Reconnect {
		config.AfterRelease = func(*pgx.Conn) bool { return false }
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &lists{session{pool}, e, o.Name}, err
}

var errProxied = errors.New("database.service leads through a proxy in the server's pod, so no write could be traced to a member; name a Service that leads straight to PostgreSQL")

// Attributable leaves any other failure to connect to the checks of the database's health.
func (e Engine) Attributable(ctx context.Context) error {
	err := e.withConn(ctx, engine.Client{Account: e.db.Application}, e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := e.prepare(ctx, conn, "")
		return err
	})
	if errors.Is(err, errProxied) {
		return err
	}
	return nil
}

// prepare returns the member that a new connection has reached. It also limits waits for a row: a write that
// waits for replicas keeps its row locked, and those behind it would use up the server's connections.
func (e Engine) prepare(ctx context.Context, conn *pgx.Conn, host string) (member string, err error) {
	var ip string
	var port int
	if err := conn.QueryRow(ctx, "SELECT coalesce(host(inet_server_addr()), ''), coalesce(inet_server_port(), 0), set_config('lock_timeout', '1s', false)").
		Scan(&ip, &port, nil); err != nil || host != "" {
		return host, err
	}
	for pod, its := range e.db.PodIPs() {
		if its == ip && ip != "" {
			return net.JoinHostPort(pod, strconv.Itoa(port)), nil
		}
	}
	if ip == "" || net.ParseIP(ip).IsLoopback() {
		return "", errProxied
	}
	return "", fmt.Errorf("the Service led to a server at %q, which is no pod's address", ip)
}

type lists struct {
	session
	engine Engine
	name   string
}

// list is the stored form of one list.
type list struct {
	Key   int64
	Items []int64
}

// on also returns the member that was asked, if one was.
func (l *lists) on(ctx context.Context, use func(context.Context, *pgx.Conn) error) (member string, err error) {
	err = l.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		member, _ = conn.PgConn().CustomData()[keyMember].(string)
		return use(ctx, conn)
	})
	return member, err
}

func (l *lists) Append(ctx context.Context, key, value int64, ack engine.Ack) (string, check.Outcome, error) {
	row := "VALUES ($1::bigint, ARRAY[$2::bigint])"
	if ack.Alone {
		row = "SELECT $1::bigint, ARRAY[$2::bigint] WHERE set_config('synchronous_commit', 'local', true) IS NOT NULL"
	}
	statement := "INSERT INTO " + quoted(l.name) + " AS l " + row + " ON CONFLICT (key) DO UPDATE SET items = l.items || excluded.items"
	member, err := l.on(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		if ack.Within > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, ack.Within)
			defer cancel()
		}
		return writeTo(ctx, conn, l.name, listColumns, statement, key, value)
	})
	outcome := outcomeOf(member, err)
	if ack.Within > 0 && member != "" && (pgconn.Timeout(err) || hasCode(err, codeLockNotAvailable)) {
		err = l.whyUnconfirmed(ctx, member, err)
	}
	return member, outcome, err
}

// outcomeOf counts as failed a write that had no connection, or that the server refused before its commit began.
func outcomeOf(member string, err error) check.Outcome {
	switch {
	case err == nil:
		return check.Confirmed
	case member == "", hasCode(err, codeReadOnly, codeLockNotAvailable, codeInsufficientPrivilege):
		return check.Failed
	}
	return check.Ambiguous
}

// whyUnconfirmed asks the member, since PostgreSQL has no limit on a wait for replicas, and silence proves nothing.
func (l *lists) whyUnconfirmed(ctx context.Context, member string, silence error) error {
	var waiting int
	if err := l.engine.withConn(ctx, engine.Client{Host: member, Account: l.engine.db.Application}, l.engine.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT count(*) FROM pg_catalog.pg_stat_activity WHERE wait_event = 'SyncRep' AND strpos(query, $1) > 0", l.name).Scan(&waiting)
	}); err != nil || waiting == 0 {
		return silence
	}
	return &engine.Refusal{Reason: engine.Unreplicated, Err: fmt.Errorf("not confirmed, and %d of the clients' writes wait for a synchronous replica", waiting)}
}

func (l *lists) Read(ctx context.Context, key int64) (member string, values []int64, err error) {
	member, err = l.on(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		found, err := rowsOf(ctx, conn, pgx.RowTo[[]int64], "SELECT items FROM "+quoted(l.name)+" WHERE key = $1", key)
		values = slices.Concat(found...)
		return err
	})
	return member, values, err
}

func (l *lists) markers() string { return l.name + "_markers" }

func (l *lists) Mark(ctx context.Context, marker string) error {
	return l.Insert(ctx, l.markers(), engine.Record{Text: marker})
}

func (l *lists) ReadAll(ctx context.Context, marker string) (state check.MemberState, err error) {
	err = l.use(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		markers, err := recordsOf(ctx, conn, l.markers())
		if err != nil {
			return err
		} else if !slices.Contains(markers, engine.Record{Text: marker}) {
			return errors.New("it lacks the latest write")
		}
		all, err := rowsOf(ctx, conn, pgx.RowToStructByPos[list], "SELECT key, items FROM "+quoted(l.name))
		state = stateOf(all)
		return err
	})
	return state, err
}

func stateOf(all []list) check.MemberState {
	state := check.MemberState{Lists: map[int64][]int64{}}
	for _, found := range all {
		if len(found.Items) == 0 || state.Lists[found.Key] != nil {
			state.Foreign = append(state.Foreign, strconv.FormatInt(found.Key, 10))
		} else {
			state.Lists[found.Key] = found.Items
		}
	}
	return state
}
