package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// contents are the data set's tables, views and sequences by name.
type contents map[string]relation

type relation struct {
	Name string
	// Kind is pg_class's letter.
	Kind string
	// Structure has a line for each column, trigger and the like.
	Structure, Indexes, Constraints []string
	// Rows are sorted, and each value is quoted unless it is NULL.
	Rows [][]string `db:"-"`
	// Next is what a sequence would hand out, and Step its increment.
	Next int64 `db:"-"`
	Step int64
	// Filled is false for a materialized view that was never refreshed.
	Filled bool
}

const (
	kindTable    = "r"
	kindSequence = "S"
)

const describeRelations = `SELECT c.relname::text, c.relkind::text,
	ARRAY(SELECT concat_ws(' ', 'column', row_number() OVER (ORDER BY attnum), attname, format_type(atttypid, atttypmod),
			'identity ' || nullif(attidentity::text, ''), 'generated ' || nullif(attgenerated::text, ''), 'default ' || pg_get_expr(adbin, adrelid))
			FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND c.relkind <> 'S'
		UNION ALL SELECT concat_ws(' ', pg_get_triggerdef(oid), 'enabled', tgenabled, pg_get_functiondef(tgfoid)) FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal
		UNION ALL SELECT concat_ws(' ', format_type(seqtypid, NULL), 'from', seqmin, 'to', seqmax, 'by', seqincrement, 'cycle', seqcycle) FROM pg_sequence WHERE seqrelid = c.oid
		UNION ALL SELECT concat_ws(' ', 'kind', c.relkind, 'persistence', c.relpersistence, pg_get_viewdef(c.oid), pg_get_partkeydef(c.oid), pg_get_expr(c.relpartbound, c.oid))),
	ARRAY(SELECT pg_get_indexdef(indexrelid) || CASE WHEN indisvalid THEN '' ELSE ' (invalid)' END FROM pg_index WHERE indrelid = c.oid),
	ARRAY(SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid AND contype <> 'n'
		UNION ALL SELECT attname || ' NOT NULL' FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attnotnull),
	coalesce((SELECT seqincrement FROM pg_sequence WHERE seqrelid = c.oid), 0), c.relispopulated
	FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = $1 AND c.relkind IN ('r', 'p', 'v', 'm', 'S') AND NOT starts_with(c.relname, $2)`

// Read finds nothing in a database that is not there.
func (d dataset) Read(ctx context.Context) (engine.Contents, error) {
	all := contents{}
	err := d.in(ctx, d.e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, printing); err != nil {
			return err
		}
		relations, err := rowsOf(ctx, conn, pgx.RowToStructByPos[relation], describeRelations, datasetSchema, numberedPrefix)
		if err != nil {
			return fmt.Errorf("listing tables: %w", err)
		}
		for _, r := range relations {
			if err := r.read(ctx, conn); err != nil {
				return fmt.Errorf("reading %s: %w", r.Name, err)
			}
			all[r.Name] = r
		}
		return nil
	})
	if hasCode(err, codeUnknownDatabase) {
		return all, nil
	}
	return all, blameCorruption(err)
}

func (r *relation) read(ctx context.Context, conn *pgx.Conn) error {
	if r.Kind == kindSequence {
		return conn.QueryRow(ctx, "SELECT last_value + is_called::int * $1::bigint FROM "+quoted(r.Name), r.Step).Scan(&r.Next)
	} else if !r.Filled {
		return nil
	}
	results, err := conn.PgConn().Exec(ctx, "TABLE "+quoted(r.Name)).ReadAll()
	if err != nil {
		return err
	}
	for _, values := range results[0].Rows {
		row := slices.Repeat([]string{"NULL"}, len(values))
		for i, value := range values {
			if value != nil {
				row[i] = strconv.Quote(string(value))
			}
		}
		r.Rows = append(r.Rows, row)
	}
	slices.SortFunc(r.Rows, slices.Compare)
	return nil
}

// blameCorruption takes the server's word that a table or an index is damaged.
func blameCorruption(err error) error {
	const codeDataCorrupted, codeIndexCorrupted = "XX001", "XX002"
	if hasCode(err, codeDataCorrupted, codeIndexCorrupted) {
		return sdk.Violation("its files are damaged: %w", err)
	}
	return err
}
