package postgres

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const readPasswords = "SELECT count(*) FROM pg_catalog.pg_authid"

// Try makes one request over a new connection. PostgreSQL has no client without a name, so one without
// an account tries those of both accounts, with no password, and gets in if either does.
func (e Engine) Try(ctx context.Context, c engine.Client, r engine.Request) (err error) {
	if c.Account.Username != "" {
		return e.try(ctx, c, r)
	}
	for _, account := range []sdk.Account{e.db.Admin, e.db.Application} {
		c.Account = sdk.Account{Username: e.userOf(account)}
		if err = e.try(ctx, c, r); !engine.Refused(engine.LoginRefused, engine.NeedsTLS)(err) {
			break
		}
	}
	return err
}

func (e Engine) try(ctx context.Context, c engine.Client, r engine.Request) error {
	err := e.withConn(ctx, c, e.db.Name, func(ctx context.Context, conn *pgx.Conn) (err error) {
		switch r {
		case engine.Read:
			_, err = recordsOf(ctx, conn, "probe")
		case engine.Write:
			err = insert(ctx, conn, "probe", []engine.Record{{}})
		case engine.Administer:
			_, err = conn.Exec(ctx, readPasswords)
		}
		return err
	})
	// A client that was asked for its password would have got invalid_password.
	if c.Plaintext && hasCode(err, codeInvalidAuthorization) {
		return &engine.Refusal{Reason: engine.NeedsTLS, Err: errors.Unwrap(err)}
	}
	return err
}

// Handshake asks for TLS as a client does, and goes no further.
func (e Engine) Handshake(ctx context.Context, m sdk.Member, bundle []byte) ([]*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, sdk.Patience)
	defer cancel()
	raw, err := e.dial(dialling(ctx), "tcp", m.Host)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	request, err := (&pgproto3.SSLRequest{}).Encode(nil)
	if err == nil {
		_, err = raw.Write(request)
	}
	var answer [1]byte
	if err == nil {
		_, err = io.ReadFull(raw, answer[:])
	}
	if err != nil {
		return nil, err
	} else if answer[0] != 'S' {
		return nil, errors.New("the server does not offer TLS")
	}
	conn := tls.Client(raw, e.tlsConfig(bundle, e.db.Application))
	defer conn.Close()
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	return conn.ConnectionState().PeerCertificates, nil
}

// CertifiedAddress is the Service's, since any member may come to stand behind it.
func (e Engine) CertifiedAddress(sdk.Member) string { return e.db.Service }

// wideRoles lists the roles that the user can act as and that reach beyond one database, and the other databases in which it can create things.
const wideRoles = `SELECT rolname::text FROM pg_catalog.pg_roles WHERE pg_has_role(oid, 'MEMBER') AND (rolsuper OR rolcreaterole OR rolcreatedb OR rolreplication
	OR rolname IN ('pg_read_all_data', 'pg_write_all_data', 'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend', 'pg_read_all_stats'))
	UNION ALL SELECT 'a creator in the database ' || datname FROM pg_catalog.pg_database WHERE datname <> current_database() AND has_database_privilege(oid, 'CREATE')`

// Confined tries to read the passwords and the server's files, and lists the account's roles.
func (e Engine) Confined(ctx context.Context, m sdk.Member) (string, error) {
	const observed = "refused it pg_authid and the server's files, and listed no role of its that reaches beyond one database"
	return observed, e.withConn(ctx, engine.Client{Host: m.Host, Account: e.db.Application}, e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, wideRoles)
		roles, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return fmt.Errorf("asking for its roles: %w", err)
		} else if len(roles) > 0 {
			return sdk.Violation("it has rights over the whole server, as %.200s", strings.Join(roles, ", "))
		}
		var errs []error
		for _, r := range []struct{ what, query string }{{"a read of pg_authid", readPasswords}, {"a read of the server's files", "SELECT pg_read_file('PG_VERSION')"}} {
			_, answer := conn.Exec(ctx, r.query)
			errs = append(errs, sdk.JudgeRefusal(r.what, sorted(answer), engine.Refused(engine.Forbidden)))
		}
		return errors.Join(errs...)
	})
}
