//go:build e2e

package postgres

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestAnInspectionTellsOneWrongFieldFromAnother(t *testing.T) {
	c, db, e := start(t, pgtest.Options{Replicas: 1})
	ctx, primary, replica := t.Context(), db.Members[0].Host, c.Servers[1].Address()
	db.CA = nil

	for _, address := range []string{primary, replica, db.Service} {
		chain, err := e.Presented(ctx, address)
		require.NoError(t, err)
		assert.NoError(t, chain[0].VerifyHostname(pgtest.ServiceName))
		_, err = e.Greet(ctx, address)
		assert.NoError(t, err)
	}
	_, err := e.Presented(ctx, net.JoinHostPort(c.Servers[0].IP, "1"))
	assert.ErrorContains(t, err, "TLS with ")

	roles, err := e.Roles(ctx, replica, db.Application)
	require.NoError(t, err)
	assert.Contains(t, roles, "the role "+pgtest.ApplicationUser)
	roles, err = e.Roles(ctx, replica, db.Admin)
	require.NoError(t, err)
	assert.Equal(t, []string{"superuser"}, roles)
	_, err = e.Roles(ctx, primary, sdk.Account{Username: pgtest.ApplicationUser, Password: "wrong"})
	assertRefused(t, engine.LoginRefused, err)

	assert.NoError(t, e.MayWrite(ctx, primary))
	assertRefused(t, engine.NotPrimary, e.MayWrite(ctx, replica))
	assert.NoError(t, e.MayAdminister(ctx, replica))

	db.Name = "missing"
	_, err = e.Roles(ctx, primary, db.Application)
	assert.NoError(t, err, "the account is right")
	assert.ErrorContains(t, e.MayWrite(ctx, primary), `database "missing" does not exist`)
	db.Admin = db.Application
	assert.ErrorContains(t, e.MayAdminister(ctx, primary), "no superuser")
}

func TestAGreetingFindsADemandForACertificate(t *testing.T) {
	_, db, e := start(t, pgtest.Options{Access: []string{"hostssl all all all scram-sha-256 clientcert=verify-ca"}})
	_, err := e.Presented(t.Context(), db.Members[0].Host)
	require.NoError(t, err)
	_, err = e.Greet(t.Context(), db.Members[0].Host)
	assert.ErrorContains(t, err, "certificate")
}
