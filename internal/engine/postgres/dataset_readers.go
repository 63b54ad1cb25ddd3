package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

func (d dataset) CreateReader(ctx context.Context, account sdk.Account) error {
	// An operator may have taken from everyone the right to connect.
	return d.setReader(ctx, "CREATE ROLE %1$I LOGIN PASSWORD %2$L IN ROLE pg_read_all_data; GRANT CONNECT ON DATABASE %3$I TO %1$I", account)
}

func (d dataset) ChangeReader(ctx context.Context, account sdk.Account) error {
	return d.setReader(ctx, "ALTER ROLE %I PASSWORD %L", account)
}

// setReader has the server do the quoting, since these statements take no parameters.
func (d dataset) setReader(ctx context.Context, format string, account sdk.Account) error {
	return d.in(ctx, adminDatabase, func(ctx context.Context, conn *pgx.Conn) error {
		var statement string
		err := conn.QueryRow(ctx, "SELECT format($1, $2::text, $3::text, $4::text)", format, account.Username, account.Password, d.e.db.Name).Scan(&statement)
		if err == nil {
			_, err = conn.Exec(ctx, statement)
		}
		return err
	})
}

func (d dataset) Accounts(ctx context.Context) (names []string, err error) {
	err = d.in(ctx, adminDatabase, func(ctx context.Context, conn *pgx.Conn) error {
		names, err = rowsOf(ctx, conn, pgx.RowTo[string], "SELECT rolname::text FROM pg_roles WHERE rolcanlogin")
		return err
	})
	return names, err
}

// ReadAs reads a table of the data set, so that a restore which loses its owner shows.
func (d dataset) ReadAs(ctx context.Context, account sdk.Account) error {
	err := d.e.withConn(ctx, engine.Client{Host: d.host, Account: account}, d.e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "TABLE "+datasetSchema+".notes")
		return err
	})
	if hasCode(err, codeUndefinedTable, codeUnknownSchema) {
		return nil
	}
	return err
}
