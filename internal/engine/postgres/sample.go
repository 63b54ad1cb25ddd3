package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	sampleRows = 200
	// makeSample is one transaction. The index is not a constraint's, which would come with the table.
	makeSample = `CREATE TABLE IF NOT EXISTS before_upgrade AS SELECT n AS number, 'row ' || n AS text FROM generate_series(1, %d) n;
		CREATE INDEX IF NOT EXISTS by_number ON before_upgrade (number)`
	countSample = `SELECT count(*), count(DISTINCT number) FILTER (WHERE text = 'row ' || number AND number BETWEEN 1 AND $1),
		EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass('by_number') AND indisvalid) FROM before_upgrade`
)

// WriteSample stores the row of every type, and a table with an index.
func (e Engine) WriteSample(ctx context.Context) error {
	if err := e.WriteEveryType(ctx); err != nil {
		return err
	}
	return e.withConn(ctx, engine.Client{Account: e.db.Application}, e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		return confirmed(ctx, conn, fmt.Sprintf(makeSample, sampleRows))
	})
}

// SampleIntact takes a missing table or database for lost data.
func (e Engine) SampleIntact(ctx context.Context, c engine.Client) error {
	err := e.withConn(ctx, c, e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		var rows, right int
		var indexed bool
		switch err := conn.QueryRow(ctx, countSample, sampleRows).Scan(&rows, &right, &indexed); {
		case err != nil:
			return err
		case rows != sampleRows || right != sampleRows:
			return sdk.Violation("it holds %d rows, %d of them among the %d that were written before the upgrade", rows, right, sampleRows)
		case !indexed:
			return sdk.Violation("it lacks the index by_number")
		}
		return holdsEveryType(ctx, conn)
	})
	if hasCode(err, codeUndefinedTable, codeUnknownDatabase) {
		return sdk.Violation("it lacks the data from before the upgrade: %w", err)
	}
	return err
}

// holdsEveryType is for a server that has had time to receive the row.
func holdsEveryType(ctx context.Context, conn *pgx.Conn) error {
	results, err := conn.PgConn().Exec(ctx, printing+"; SELECT * FROM "+typesTable).ReadAll()
	if err != nil {
		return err
	}
	rows := results[len(results)-1].Rows
	if len(rows) == 0 {
		return sdk.Violation("the row of every type is gone")
	}
	return sameValues(rows)
}
