package member

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/operator/internal/pki"
)

func TestSyncLoadsEachGoodCertificateOnce(t *testing.T) {
	source, run := t.TempDir(), t.TempDir()
	certs := &certificates{source: source, pemPath: filepath.Join(run, "pem"), caPath: filepath.Join(run, "ca")}
	ca, err := pki.NewAuthority("db", 0, time.Now())
	require.NoError(t, err)
	issue := func() pki.Material {
		m, err := ca.Issue("db", nil, time.Now(), time.Hour)
		require.NoError(t, err)
		return m
	}
	mount := func(m pki.Material) {
		for key, value := range m.Data() {
			require.NoError(t, os.WriteFile(filepath.Join(source, key), value, 0o600))
		}
	}
	var loaded []string
	reload := func() error {
		pem, err := os.ReadFile(certs.pemPath)
		loaded = append(loaded, string(pem))
		return err
	}

	first, second := issue(), issue()
	mount(first)
	require.NoError(t, certs.sync(reload))
	require.NoError(t, certs.sync(reload))
	require.Len(t, loaded, 1)

	mount(pki.Material{Chain: second.Chain, Key: first.Key, CA: first.CA})
	require.ErrorContains(t, certs.sync(reload), "does not match")

	mount(second)
	require.Error(t, certs.sync(func() error { return errors.New("mongod is starting") }))
	require.NoError(t, certs.sync(reload))
	require.Len(t, loaded, 2, "a failed reload is tried again")
	require.Contains(t, loaded[1], string(second.Chain))
	require.Contains(t, loaded[1], string(second.Key))

	info, err := os.Stat(certs.pemPath)
	require.NoError(t, err)
	require.Zero(t, info.Mode().Perm()&0o077)
}
