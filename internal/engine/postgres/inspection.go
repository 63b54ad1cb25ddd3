package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

// UsualPort is PostgreSQL's.
func (Engine) UsualPort() string { return "5432" }

// inspect is withConn for a client that trusts any server. It also returns what the server presented.
func (e Engine) inspect(ctx context.Context, c engine.Client, database string, use func(context.Context, *pgx.Conn) error) (chain []*x509.Certificate, err error) {
	config, err := e.config(c, database)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.TLSConfig.InsecureSkipVerify = true
	config.ConnConfig.TLSConfig.VerifyConnection = func(state tls.ConnectionState) error {
		chain = state.PeerCertificates
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, engine.InspectionTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(dialling(ctx), config.ConnConfig)
	if err != nil {
		return chain, sorted(err)
	}
	defer conn.Close(ctx) //nolint:errcheck // the answer is in
	return chain, sorted(use(ctx, conn))
}

// knock connects under the application's name, without its password.
func (e Engine) knock(ctx context.Context, address string) ([]*x509.Certificate, error) {
	nobody := sdk.Account{Username: cmp.Or(e.userOf(e.db.Application), "assay")}
	return e.inspect(ctx, engine.Client{Host: address, Account: nobody}, cmp.Or(e.db.Name, adminDatabase), func(context.Context, *pgx.Conn) error { return nil })
}

// Presented sends no password.
func (e Engine) Presented(ctx context.Context, address string) ([]*x509.Certificate, error) {
	chain, err := e.knock(ctx, address)
	if len(chain) == 0 {
		return nil, fmt.Errorf("TLS with %s: %w", address, err)
	}
	return chain, nil
}

// Greet succeeds if the server gets as far as the login. That of an account with a certificate tests it by itself.
func (e Engine) Greet(ctx context.Context, address string) (engine.Greeting, error) {
	_, err := e.knock(ctx, address)
	// A demand for a certificate has the code of any refusal by pg_hba.conf.
	demanded := err != nil && e.db.Application.AuthMechanism == "" && strings.Contains(err.Error(), "certificate")
	if !demanded && hasCode(err, codeInvalidPassword, codeInvalidAuthorization, codeInsufficientPrivilege, codeUnknownDatabase) {
		err = nil
	}
	return engine.Greeting{}, err
}

// Roles has none for an account whose password is right, but whose database is missing or closed to it.
func (e Engine) Roles(ctx context.Context, address string, account sdk.Account) (roles []string, err error) {
	const query = `SELECT 'superuser' FROM pg_catalog.pg_roles WHERE rolname = current_user AND rolsuper
		UNION ALL (SELECT 'the role ' || rolname FROM pg_catalog.pg_roles WHERE pg_has_role(oid, 'MEMBER') AND current_setting('is_superuser') = 'off' ORDER BY 1)`
	database := e.db.Name
	if e.userOf(account) == e.userOf(e.db.Admin) {
		database = adminDatabase
	}
	_, err = e.inspect(ctx, engine.Client{Host: address, Account: account}, database, func(ctx context.Context, conn *pgx.Conn) (err error) {
		roles, err = rowsOf(ctx, conn, pgx.RowTo[string], query)
		return err
	})
	if hasCode(err, codeUnknownDatabase, codeInsufficientPrivilege) {
		return nil, nil
	}
	return roles, err
}

// MayWrite makes a table, as the scenarios do.
func (e Engine) MayWrite(ctx context.Context, address string) error {
	_, err := e.inspect(ctx, engine.Client{Host: address, Account: e.db.Application}, e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		return insert(ctx, conn, "tried", []engine.Record{{}})
	})
	return err
}

// MayAdminister requires a superuser.
func (e Engine) MayAdminister(ctx context.Context, address string) error {
	_, err := e.inspect(ctx, engine.Client{Host: address, Account: e.db.Admin}, adminDatabase, func(_ context.Context, conn *pgx.Conn) error {
		if conn.PgConn().ParameterStatus("is_superuser") != "on" {
			return errors.New("it is no superuser")
		}
		return nil
	})
	return err
}
