package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// The keys of a connection's CustomData.
const (
	keyWarning = "warning"
	keyMember  = "member"
)

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }

// poolConfig is for a client that stays. Through the Service it takes only a server that accepts writes.
func (e Engine) poolConfig(c engine.Client) (*pgxpool.Config, error) {
	config, err := e.config(c, e.db.Name)
	if err != nil {
		return nil, err
	}
	// Each dial that hangs keeps a place until connectTimeout.
	config.MaxConns = 32
	config.ConnConfig.OnNotice = func(conn *pgconn.PgConn, n *pgconn.Notice) {
		if n.SeverityUnlocalized == "WARNING" {
			conn.CustomData()[keyWarning] = n.Message
		}
	}
	if c.Host == "" {
		config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return config, nil
}

// confirmed runs a write. One whose wait for replicas was cancelled succeeds with only a warning, and is not confirmed.
func confirmed(ctx context.Context, conn *pgx.Conn, statement string, args ...any) error {
	data := conn.PgConn().CustomData()
	delete(data, keyWarning)
	_, err := conn.Exec(ctx, statement, args...)
	if warning, ok := data[keyWarning].(string); ok && err == nil {
		return errors.New("the server warned: " + warning)
	}
	return err
}

// createTable allows for another client that makes the same table at the same moment.
func createTable(ctx context.Context, conn *pgx.Conn, name, columns string) error {
	_, err := conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS "+quoted(name)+" ("+columns+")")
	if hasCode(err, codeUniqueViolation, codeDuplicateTable, codeDuplicateObject) {
		return nil
	}
	return err
}

// writeTo makes the table first if the write finds none, so that a database which has lost it shows lost data.
func writeTo(ctx context.Context, conn *pgx.Conn, table, columns, statement string, args ...any) error {
	err := confirmed(ctx, conn, statement, args...)
	if hasCode(err, codeUndefinedTable) {
		if err = createTable(ctx, conn, table, columns); err == nil {
			err = confirmed(ctx, conn, statement, args...)
		}
	}
	return err
}

func insert(ctx context.Context, conn *pgx.Conn, set string, records []engine.Record) error {
	ids, texts := make([]int64, len(records)), make([]string, len(records))
	for i, r := range records {
		ids[i], texts[i] = r.ID, r.Text
	}
	return writeTo(ctx, conn, set, "id bigint NOT NULL, text text NOT NULL", "INSERT INTO "+quoted(set)+" SELECT * FROM unnest($1::bigint[], $2::text[])", ids, texts)
}

// rowsOf finds no rows in a table that is not there.
func rowsOf[T any](ctx context.Context, conn *pgx.Conn, read pgx.RowToFunc[T], query string, args ...any) ([]T, error) {
	rows, _ := conn.Query(ctx, query, args...)
	all, err := pgx.CollectRows(rows, read)
	if hasCode(err, codeUndefinedTable) {
		return nil, nil
	}
	return all, err
}

func recordsOf(ctx context.Context, conn *pgx.Conn, set string) ([]engine.Record, error) {
	return rowsOf(ctx, conn, pgx.RowToStructByPos[engine.Record], "SELECT id, text FROM "+quoted(set))
}

// Open keeps each set in a table of the application's database.
func (e Engine) Open(c engine.Client) (engine.Session, error) {
	config, err := e.poolConfig(c)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return session{pool}, err
}

// Counters are the primary's, since a replica applies changes to pages, and not to rows. The server publishes
// them in batches, and exporters keep their answers.
func (Engine) Counters() engine.Counters { return engine.Counters{Late: true} }

type session struct{ pool *pgxpool.Pool }

func (s session) use(ctx context.Context, use func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	return sorted(s.pool.AcquireFunc(dialling(ctx), func(c *pgxpool.Conn) error { return use(ctx, c.Conn()) }))
}

func (s session) Insert(ctx context.Context, set string, records ...engine.Record) error {
	return s.use(ctx, func(ctx context.Context, conn *pgx.Conn) error { return insert(ctx, conn, set, records) })
}

func (s session) Records(ctx context.Context, set string) (records []engine.Record, err error) {
	err = s.use(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		records, err = recordsOf(ctx, conn, set)
		return err
	})
	return records, err
}

func (s session) Ping(ctx context.Context) error {
	return s.use(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.Ping(ctx) })
}

func (s session) Close() { closePool(s.pool) }
