// Package pki makes and checks the certificates of a database. It does no I/O
// and is told the time.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"time"
)

const (
	caLifetime = 10 * 365 * 24 * time.Hour
	// backdate allows for clocks that run behind the operator's.
	backdate = 5 * time.Minute
	stateKey = "state.json"
)

// Authority is a managed CA, with the CAs before it whose overlap has not ended.
// It is stored in one Secret, so that a rotation is a single write.
type Authority struct {
	cert *x509.Certificate
	key  crypto.Signer
	state
}

type state struct {
	// Generation is the request that this CA satisfies.
	Generation int64 `json:"generation"`
	// Retired is ordered from newest to oldest.
	Retired []retired `json:"retired,omitempty"`
}

type retired struct {
	Cert []byte `json:"cert"`
	// Cross is the next CA's subject and key, signed by this one.
	Cross []byte    `json:"cross"`
	Until time.Time `json:"until"`
}

// NewAuthority makes a CA. Its subject is unique, because OpenSSL takes a
// certificate whose subject is its issuer for a root and follows it no further.
func NewAuthority(name string, generation int64, now time.Time) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := caTemplate(pkix.Name{CommonName: name + " CA " + rand.Text()[:12]}, now, now.Add(caLifetime))
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &Authority{cert: cert, key: key, state: state{Generation: generation}}, nil
}

func caTemplate(subject pkix.Name, now, notAfter time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject: subject, NotBefore: now.Add(-backdate), NotAfter: notAfter,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
}

// Rotate returns a CA with a new key and subject. The old CA signs it too, so its
// certificates satisfy clients that trust either, and members need no particular
// order in which to load them.
func (a *Authority) Rotate(name string, generation int64, now time.Time, overlap time.Duration) (*Authority, error) {
	next, err := NewAuthority(name, generation, now)
	if err != nil {
		return nil, err
	}
	template := caTemplate(next.cert.Subject, now, next.cert.NotAfter)
	template.SubjectKeyId = next.cert.SubjectKeyId
	cross, err := x509.CreateCertificate(rand.Reader, template, a.cert, next.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	next.Retired = append([]retired{{Cert: a.cert.Raw, Cross: cross, Until: now.Add(overlap)}}, a.Retired...)
	return next, nil
}

// Due reports whether the CA is in the last third of its life.
func (a *Authority) Due(now time.Time) bool {
	return !now.Before(a.cert.NotAfter.Add(-caLifetime / 3))
}

// EndOverlaps forgets the old CAs whose time is up, and reports whether there were
// any. One that a still older CA's chain runs through is kept as long as that is.
func (a *Authority) EndOverlaps(now time.Time) bool {
	before := len(a.Retired)
	for n := before; n > 0 && !now.Before(a.Retired[n-1].Until); n-- {
		a.Retired = a.Retired[:n-1]
	}
	return len(a.Retired) < before
}

// OverlapUntil is when the last old CA stops being trusted, or zero if none is.
func (a *Authority) OverlapUntil() time.Time {
	var until time.Time
	for _, r := range a.Retired {
		if r.Until.After(until) {
			until = r.Until
		}
	}
	return until
}

// Bundle is every trusted CA in PEM, newest first.
func (a *Authority) Bundle() []byte {
	bundle := encodeCert(a.cert.Raw)
	for _, r := range a.Retired {
		bundle = append(bundle, encodeCert(r.Cert)...)
	}
	return bundle
}

// Issue makes a server certificate for hosts, with a new key.
func (a *Authority) Issue(name string, hosts []string, now time.Time, lifetime time.Duration) (Material, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Material{}, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: hosts,
		NotBefore: now.Add(-backdate), NotAfter: now.Add(lifetime),
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, a.cert, key.Public(), a.key)
	if err != nil {
		return Material{}, err
	}
	chain := encodeCert(der)
	for _, r := range a.Retired {
		chain = append(chain, encodeCert(r.Cross)...)
	}
	keyPEM, err := encodeKey(key)
	return Material{Chain: chain, Key: keyPEM, CA: a.Bundle()}, err
}

// Data is the CA as the data of a Secret.
func (a *Authority) Data() (map[string][]byte, error) {
	key, err := encodeKey(a.key)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(a.state)
	return map[string][]byte{CertKey: encodeCert(a.cert.Raw), KeyKey: key, stateKey: encoded}, err
}

// ParseAuthority is the inverse of Data.
func ParseAuthority(data map[string][]byte) (*Authority, error) {
	pair, err := tls.X509KeyPair(data[CertKey], data[KeyKey])
	if err != nil {
		return nil, err
	}
	a := &Authority{cert: pair.Leaf, key: pair.PrivateKey.(crypto.Signer)}
	if err := json.Unmarshal(data[stateKey], &a.state); err != nil {
		return nil, fmt.Errorf("%s: %w", stateKey, err)
	}
	return a, nil
}

func encodeCert(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func encodeKey(key crypto.Signer) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}
