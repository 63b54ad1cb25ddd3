package pgtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// authority is the CA of one cluster.
type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// newAuthority also returns its certificate as PEM.
func newAuthority(t testing.TB) (authority, []byte) {
	a := authority{key: newKey(t), certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: "pgtest"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}}
	return a, a.sign(t, a.certificate, a.key, 365)
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func (a authority) sign(t testing.TB, certificate *x509.Certificate, key *ecdsa.PrivateKey, days int) []byte {
	certificate.NotBefore, certificate.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, days)
	der, err := x509.CreateCertificate(rand.Reader, certificate, a.certificate, key.Public(), a.key)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// ReplaceCA is Renew from a new CA, with no time in which clients trust both.
func (c *Cluster) ReplaceCA() {
	c.authority, c.CA = newAuthority(c.t)
	c.Renew()
}

// Renew gives the servers a new certificate, which ends later than the last, and has them load it.
func (c *Cluster) Renew() {
	c.t.Helper()
	c.renewals++
	key := newKey(c.t)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(c.t, err)
	leaf := c.authority.sign(c.t, &x509.Certificate{Subject: pkix.Name{CommonName: ServiceName}, DNSNames: []string{ServiceName}}, key, 30+c.renewals)
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, "tls.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, "tls.crt"), leaf, 0o600))
	for _, s := range c.Servers {
		if s.process != nil {
			s.psql("postgres", "SELECT pg_reload_conf()")
		}
	}
}
