//go:build e2e

package postgres

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/sdk"
)

func start(t *testing.T, options pgtest.Options) (*pgtest.Cluster, *sdk.Database, Engine) {
	t.Parallel()
	c := pgtest.Start(t, options)
	db := c.Database()
	return c, db, New(db)
}

func assertRefused(t *testing.T, reason engine.Reason, err error) {
	t.Helper()
	assert.True(t, engine.Refused(reason)(err), "want %s, got %v", Engine{}.Answer(reason), err)
}

func assertViolation(t *testing.T, err error, text string) {
	t.Helper()
	assert.True(t, sdk.IsViolation(err), "%v", err)
	assert.ErrorContains(t, err, text)
}

func TestAStrictServerRefusesEachClientForItsOwnReason(t *testing.T) {
	c, db, e := start(t, pgtest.Options{Replicas: 1})
	ctx, app, primary, replica := t.Context(), db.Application, db.Members[0], db.Members[1]

	for _, host := range []string{"", primary.Host, replica.Host} {
		assert.NoError(t, e.Try(ctx, engine.Client{Host: host, Account: app}, engine.Read))
		assert.NoError(t, e.Try(ctx, engine.Client{Host: host, Account: db.Admin}, engine.Administer))
	}
	assert.NoError(t, e.Try(ctx, engine.Client{Account: app}, engine.Write))
	assertRefused(t, engine.NotPrimary, e.Try(ctx, engine.Client{Host: replica.Host, Account: app}, engine.Write))
	assertRefused(t, engine.Forbidden, e.Try(ctx, engine.Client{Account: app}, engine.Administer))
	for _, account := range []sdk.Account{{}, {Username: app.Username, Password: "wrong"}, {Username: "nobody", Password: app.Password}} {
		assertRefused(t, engine.LoginRefused, e.Try(ctx, engine.Client{Account: account}, engine.Read))
	}
	for _, account := range []sdk.Account{{}, app} {
		assertRefused(t, engine.NeedsTLS, e.Try(ctx, engine.Client{Host: primary.Host, Account: account, Plaintext: true}, engine.Connect))
	}
	assert.ErrorAs(t, e.Try(ctx, engine.Client{Host: primary.Host, Account: app, TrustsNobody: true}, engine.Connect), new(x509.UnknownAuthorityError))
	assert.ErrorAs(t, e.Try(ctx, engine.Client{Host: primary.Host, Account: app, ServerName: "other.test"}, engine.Connect), new(x509.HostnameError))

	chain, err := e.Handshake(ctx, replica, db.CA)
	require.NoError(t, err)
	assert.Equal(t, []string{pgtest.ServiceName}, chain[0].DNSNames)
	_, err = e.Handshake(ctx, replica, nil)
	assert.ErrorAs(t, err, new(*tls.CertificateVerificationError))

	c.Servers[0].SQL("REVOKE SELECT ON probe FROM app")
	assertRefused(t, engine.Forbidden, e.Try(ctx, engine.Client{Account: app}, engine.Read))

	c.Servers[1].Stop()
	err = e.Try(ctx, engine.Client{Host: replica.Host, Account: app, Plaintext: true}, engine.Connect)
	require.Error(t, err)
	assert.NotErrorAs(t, err, new(*engine.Refusal), "a server that is away refuses nothing")
}

func TestALaxServerIsSeenToLetClientsIn(t *testing.T) {
	c, db, e := start(t, pgtest.Options{Access: []string{"host all app all trust", "host all all all scram-sha-256"}})
	ctx, m := t.Context(), db.Members[0]
	assert.NoError(t, e.Try(ctx, engine.Client{Host: m.Host}, engine.Read))
	assert.NoError(t, e.Try(ctx, engine.Client{Host: m.Host, Account: db.Admin, Plaintext: true}, engine.Connect))
	assertRefused(t, engine.LoginRefused, e.Try(ctx, engine.Client{Host: m.Host, Account: sdk.Account{Username: db.Admin.Username}, Plaintext: true}, engine.Connect))

	_, err := e.Confined(ctx, m)
	require.NoError(t, err)
	for _, tc := range []struct{ grant, revoke, harm string }{
		{"ALTER ROLE app SUPERUSER", "ALTER ROLE app NOSUPERUSER", "rights over the whole server"},
		{"ALTER ROLE app CREATEROLE", "ALTER ROLE app NOCREATEROLE", "as app"},
		{"ALTER ROLE app CREATEDB", "ALTER ROLE app NOCREATEDB", "as app"},
		{"GRANT pg_monitor TO app", "REVOKE pg_monitor FROM app", "pg_read_all_stats"},
		{"ALTER DATABASE postgres OWNER TO app", "ALTER DATABASE postgres OWNER TO postgres", "in the database postgres"},
		{"GRANT pg_read_all_data TO app", "REVOKE pg_read_all_data FROM app", "pg_read_all_data"},
		{"GRANT SELECT ON pg_authid TO app", "REVOKE SELECT ON pg_authid FROM app", "pg_authid was accepted"},
		{"GRANT EXECUTE ON FUNCTION pg_read_file(text) TO app", "SELECT", "files was accepted"},
	} {
		c.Servers[0].SQL(tc.grant)
		_, err := e.Confined(ctx, m)
		assertViolation(t, err, tc.harm)
		c.Servers[0].SQL(tc.revoke)
	}

	require.NoError(t, e.Attributable(ctx))
	proxied := *db
	proxied.PodIPs = func() map[string]string { return map[string]string{m.Pod: "10.0.0.1"} }
	assert.ErrorContains(t, New(&proxied).Attributable(ctx), "through a proxy")

	c.Servers[0].Set("ssl", "off")
	_, err = e.Handshake(ctx, m, db.CA)
	assert.ErrorContains(t, err, "does not offer TLS")
	assert.Error(t, e.Try(ctx, engine.Client{Account: db.Application}, engine.Connect), "a client does not fall back to plaintext")
}
