package steps

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/sdk"
)

// NewAuthorities returns the CAs that a rotation added to a bundle. Go would accept a reused subject,
// but OpenSSL does not, so that needs sameSubject.
func NewAuthorities(oldBundle, newBundle []byte, sameSubject bool) ([]*x509.Certificate, error) {
	old, err := ParseCertificates(oldBundle)
	if err != nil {
		return nil, err
	}
	now, err := ParseCertificates(newBundle)
	if err != nil {
		return nil, sdk.Violation("the new bundle is unreadable: %w", err)
	}
	added := slices.DeleteFunc(now, func(c *x509.Certificate) bool { return !isRoot(c) || slices.ContainsFunc(old, c.Equal) })
	if len(added) == 0 {
		return nil, sdk.Violation("the bundle holds no new CA that is its own issuer")
	}
	for _, ca := range added {
		for _, o := range old {
			if bytes.Equal(ca.RawSubjectPublicKeyInfo, o.RawSubjectPublicKeyInfo) {
				return nil, sdk.Violation("the new CA %q has the key of the old one", ca.Subject)
			}
			if !sameSubject && bytes.Equal(ca.RawSubject, o.RawSubject) {
				return nil, sdk.Violation("the new CA has the subject of the old one, %q%s", ca.Subject, UnlessDeclared(declaration.CASubjectKept))
			}
		}
	}
	return added, nil
}

// ParseCertificates reads a PEM bundle.
func ParseCertificates(bundle []byte) ([]*x509.Certificate, error) {
	var der []byte
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		der = append(der, block.Bytes...)
	}
	return x509.ParseCertificates(der)
}

// EncodeCertificates writes a PEM bundle.
func EncodeCertificates(certs []*x509.Certificate) []byte {
	var bundle []byte
	for _, c := range certs {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return bundle
}

// Serials returns the serial number of each chain's leaf.
func Serials(chains []Chain) []string {
	var list []string
	for _, c := range chains {
		list = append(list, c[0].SerialNumber.Text(16))
	}
	return list
}

// isRoot keeps out of a client's trust what Go would take as an anchor, and OpenSSL would not.
func isRoot(c *x509.Certificate) bool { return c.IsCA && c.CheckSignatureFrom(c) == nil }

// Extended requires a renewal to buy time, unless the certificate already lasts as long as a CA does,
// and says which it was.
func Extended(before, after *x509.Certificate, authorities []*x509.Certificate) (string, error) {
	was, is := before.NotAfter.Format(time.RFC3339), after.NotAfter.Format(time.RFC3339)
	switch {
	case after.NotAfter.After(before.NotAfter):
		return fmt.Sprintf("the end moved from %s to %s", was, is), nil
	case slices.ContainsFunc(authorities, func(ca *x509.Certificate) bool { return ca.NotAfter.Equal(after.NotAfter) }):
		return fmt.Sprintf("no time was gained: the old certificate ends at %s, and the new one with its CA, at %s", was, is), nil
	}
	return "", sdk.Violation("the new certificate expires at %s, no later than the old one at %s", is, was)
}

// Chain is what one member presents, leaf first.
type Chain []*x509.Certificate
