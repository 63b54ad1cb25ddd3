package pki

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"time"
)

// The keys of a Secret in cert-manager's layout.
const (
	CertKey = "tls.crt"
	KeyKey  = "tls.key"
	CAKey   = "ca.crt"
)

// Material is what a member needs to speak TLS, in PEM.
type Material struct {
	Chain, Key, CA []byte
}

// MaterialFrom reads the data of a Secret.
func MaterialFrom(data map[string][]byte) Material {
	return Material{Chain: data[CertKey], Key: data[KeyKey], CA: data[CAKey]}
}

// Data is the inverse of MaterialFrom.
func (m Material) Data() map[string][]byte {
	return map[string][]byte{CertKey: m.Chain, KeyKey: m.Key, CAKey: m.CA}
}

// Equal reports whether both are byte for byte the same.
func (m Material) Equal(other Material) bool {
	return bytes.Equal(m.Chain, other.Chain) && bytes.Equal(m.Key, other.Key) && bytes.Equal(m.CA, other.CA)
}

// Leaf returns the member certificate, if the key is its key.
func (m Material) Leaf() (*x509.Certificate, error) {
	pair, err := m.pair()
	return pair.Leaf, err
}

func (m Material) pair() (tls.Certificate, error) {
	pair, err := tls.X509KeyPair(m.Chain, m.Key)
	if err != nil {
		return pair, fmt.Errorf("%s and %s: %w", CertKey, KeyKey, err)
	}
	return pair, nil
}

// Verify says why a client that trusts m.CA would refuse one of hosts at the time now.
func (m Material) Verify(hosts []string, now time.Time) error {
	pair, err := m.pair()
	if err != nil {
		return err
	}
	opts := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	if !opts.Roots.AppendCertsFromPEM(m.CA) {
		return fmt.Errorf("%s holds no certificate", CAKey)
	}
	opts.Intermediates.AppendCertsFromPEM(m.Chain)
	if now.After(pair.Leaf.NotAfter) {
		return fmt.Errorf("%s expired at %s", CertKey, pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	if _, err := pair.Leaf.Verify(opts); err != nil {
		return fmt.Errorf("%s: %w", CertKey, err)
	}
	for _, host := range hosts {
		if pair.Leaf.VerifyHostname(host) != nil {
			return fmt.Errorf("%s is not valid for %s", CertKey, host)
		}
	}
	return nil
}

// Fingerprint is the SHA-256 of a certificate in hex.
func Fingerprint(cert *x509.Certificate) string {
	sum := sha256.Sum256(cert.Raw)
	return hex.EncodeToString(sum[:])
}
