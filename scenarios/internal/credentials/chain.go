package credentials

import (
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	// issueDelay allows for a CA and a certificate of the same lifetime, issued one after the other.
	issueDelay = time.Minute
	// shortLife is how soon a CA must end to be replaced along with short-lived certificates.
	shortLife = 24 * time.Hour
)

// paths returns the ways by which a client with the bundle comes to trust a chain. Go would stop at any
// certificate of the bundle, but OpenSSL goes on to a root, so that must be valid too.
func paths(chain steps.Chain, bundle []byte, address string, now time.Time) ([][]*x509.Certificate, error) {
	published, err := steps.ParseCertificates(bundle)
	if err != nil {
		return nil, fmt.Errorf("the bundle is unreadable: %w", err)
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	options.DNSName, _, _ = net.SplitHostPort(address)
	for _, c := range slices.Concat(chain[1:], published) {
		options.Intermediates.AddCert(c)
	}
	for _, c := range published {
		if !slices.ContainsFunc(published, func(above *x509.Certificate) bool { return issued(above, c) && !issued(c, c) }) {
			options.Roots.AddCert(c)
		}
	}
	return chain[0].Verify(options)
}

func issued(issuer, c *x509.Certificate) bool { return c.CheckSignatureFrom(issuer) == nil }

// lastsUntil returns the certificate whose end is the end of the longest-lived path.
func lastsUntil(paths [][]*x509.Certificate) *x509.Certificate {
	byEnd := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
	var ends []*x509.Certificate
	for _, path := range paths {
		ends = append(ends, slices.MinFunc(path, byEnd))
	}
	return slices.MaxFunc(ends, byEnd)
}

// judgeChain returns a Violation if a client with the published bundle refuses a chain, or will before its leaf ends.
func judgeChain(chain steps.Chain, bundle []byte, address string, now time.Time) error {
	found, err := paths(chain, bundle, address, now)
	if err != nil {
		return sdk.Violation("a client with the published CA bundle refuses the certificate %x: %w", chain[0].SerialNumber, err)
	}
	if first := lastsUntil(found); chain[0].NotAfter.Sub(first.NotAfter) > issueDelay {
		return sdk.Violation("the certificate outlives its CA: it ends at %s, but clients refuse it from %s, when %q ends",
			chain[0].NotAfter.Format(time.RFC3339), first.NotAfter.Format(time.RFC3339), first.Subject)
	}
	return nil
}

// judgeTrust returns a Violation if a client refuses a chain although it has done nothing wrong. It has the
// first bundle or, if that is about to end, the one that was published when the member was last seen.
func judgeTrust(chain steps.Chain, first, earlier []byte, address string, now time.Time) error {
	_, err := paths(chain, first, address, now)
	if err == nil {
		return nil
	}
	authorities, _ := steps.ParseCertificates(first)
	if !slices.ContainsFunc(authorities, func(ca *x509.Certificate) bool { return ca.NotAfter.Sub(now) > shortLife }) {
		if _, err = paths(chain, earlier, address, now); err == nil {
			return nil
		}
	}
	return sdk.Violation("a renewal locked out the clients that have the earlier CA bundle: the certificate %x from %q: %w", chain[0].SerialNumber, chain[0].Issuer, err)
}
