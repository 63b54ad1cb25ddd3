package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// numberedPrefix begins the names of all that changes, and keeps it out of the contents.
const numberedPrefix = "numbered"

// startNumbers has the server make the ballast. Each row also draws a ticket, so that a sequence moves during the backup.
const startNumbers = `
CREATE SEQUENCE numbered_tickets;
CREATE TABLE numbered0 (id integer PRIMARY KEY, ticket bigint DEFAULT nextval('numbered_tickets'), count integer, filler bytea, digest bytea);
CREATE TABLE numbered1 (LIKE numbered0 INCLUDING ALL);
INSERT INTO numbered1 (id, count) VALUES (-1, %[1]d);
INSERT INTO numbered1 (id, filler, digest) SELECT -n, filler, sha256(filler) FROM generate_series(2, %[2]d) n,
	LATERAL (SELECT string_agg(sha256(int4send(n) || int4send(i)), '') AS filler FROM generate_series(1, %[3]d / 32) i) made;
INSERT INTO numbered0 (id) SELECT generate_series(0, %[1]d - 1, 2);
INSERT INTO numbered1 (id) SELECT generate_series(1, %[1]d - 1, 2)`

func (d dataset) StartNumbers(ctx context.Context, count int) error {
	return d.asOwner(ctx, d.e.db.Name, fmt.Sprintf(startNumbers, count, engine.BallastRecords, engine.BallastBytes))
}

func (d dataset) WithPairs(ctx context.Context, use func(func(first int, transaction bool) error) error) error {
	conn, err := d.connect(ctx, d.e.db.Name)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) //nolint:errcheck // the answers are in
	return use(func(first int, transaction bool) error {
		ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
		defer cancel()
		pair := func(pgx.Tx) error {
			for i, statement := range []string{
				"INSERT INTO numbered0 (id) VALUES ($1)", "INSERT INTO numbered1 (id) VALUES ($1)", "UPDATE numbered1 SET count = $1 WHERE id = -1",
			} {
				if _, err := conn.Exec(ctx, statement, first+i); err != nil {
					return err
				}
			}
			return nil
		}
		if transaction {
			return pgx.BeginFunc(ctx, conn, pair)
		}
		return pair(nil)
	})
}

// Numbers leaves out ballast whose bytes have changed.
func (d dataset) Numbers(ctx context.Context) (numbers []int, err error) {
	const query = "SELECT id FROM numbered0 UNION ALL SELECT id FROM numbered1 WHERE id >= -1 OR sha256(filler) = digest ORDER BY 1"
	err = d.in(ctx, d.e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		numbers, err = rowsOf(ctx, conn, pgx.RowTo[int], query)
		return err
	})
	return numbers, blameCorruption(err)
}

func (d dataset) Stamp(ctx context.Context) (count int, err error) {
	err = d.in(ctx, d.e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT count FROM numbered1 WHERE id = -1").Scan(&count)
	})
	return count, err
}

// ticketsAhead returns a Violation if the next ticket is one that a row has.
func (d dataset) ticketsAhead(ctx context.Context) error {
	const query = `SELECT last_value + is_called::int, greatest((SELECT max(ticket) FROM numbered0), (SELECT max(ticket) FROM numbered1), 0) FROM numbered_tickets`
	var next, used int64
	switch err := d.in(ctx, d.e.db.Name, func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, query).Scan(&next, &used) }); {
	case hasCode(err, codeUndefinedTable):
		return sdk.Violation("the sequence that was in use during the backup, or its table, is missing: %w", err)
	case err != nil:
		return err
	case next <= used:
		return sdk.Violation("the sequence that was in use during the backup would hand out %d, and rows have its values up to %d", next, used)
	}
	return nil
}

func (d dataset) WriteMark(ctx context.Context, m engine.Mark) error {
	const statement = `CREATE TABLE IF NOT EXISTS numbered_mark (id integer PRIMARY KEY, database text, number integer);
		INSERT INTO numbered_mark VALUES (0, $1, $2) ON CONFLICT (id) DO UPDATE SET database = excluded.database, number = excluded.number`
	return d.asOwner(ctx, d.e.db.Name, statement, pgx.QueryExecModeSimpleProtocol, m.Database, m.Number)
}

func (d dataset) ReadMark(ctx context.Context) (m engine.Mark, err error) {
	err = d.in(ctx, d.e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, "SELECT database, number FROM numbered_mark").Scan(&m.Database, &m.Number)
	})
	if errors.Is(err, pgx.ErrNoRows) || hasCode(err, codeUndefinedTable, codeUnknownDatabase) {
		return m, nil
	}
	return m, err
}
