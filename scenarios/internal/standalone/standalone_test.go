package standalone

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/tunnel"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps"
)

func TestARefusalCountsOnlyWithItsOwnErrorAndAControl(t *testing.T) {
	answers := map[string]error{
		"tls.plaintext-refused":  &engine.Refusal{Reason: engine.NeedsTLS, Err: io.ErrUnexpectedEOF},
		"tls.untrusted-refused":  &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}},
		"tls.hostname-refused":   &tls.CertificateVerificationError{Err: x509.HostnameError{Certificate: &x509.Certificate{}}},
		"auth.anonymous-refused": &engine.Refusal{Reason: engine.Forbidden, Err: io.ErrUnexpectedEOF},
	}
	require.Len(t, refusals("ns", false), len(answers))
	for _, r := range refusals("ns", false) {
		require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, r.judge(nil, nil)), r.check.ID)
		require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, r.judge(answers[r.check.ID], io.EOF)), r.check.ID)
		require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, r.judge(tunnel.ErrBroken, nil)), r.check.ID)
		for id, answer := range answers {
			require.Equal(t, id == r.check.ID, r.judge(answer, nil) == nil, "%s answered as %s", r.check.ID, id)
		}
	}
}

func TestOptionalTLSStillOwesAnAccount(t *testing.T) {
	r := plaintext(true)
	require.NoError(t, r.judge(&engine.Refusal{Reason: engine.Forbidden, Err: io.ErrUnexpectedEOF}, nil))
	require.NoError(t, r.judge(&engine.Refusal{Reason: engine.NeedsTLS, Err: io.ErrUnexpectedEOF}, nil))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, r.judge(nil, nil)))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, r.judge(&engine.Refusal{Reason: engine.Forbidden, Err: io.ErrUnexpectedEOF}, io.EOF)), "TLS must work")
	require.ErrorContains(t, plaintext(false).judge(nil, nil), "can declare tls-optional")
}

func TestMetrics(t *testing.T) {
	require.NoError(t, stoodStill(5, 6, monitoredWrites))
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, stoodStill(5, 5+monitoredWrites, monitoredWrites)))
	require.NoError(t, grewBy(5, 30, 25))
	require.Error(t, grewBy(5, 29, 25))
	require.Error(t, grewBy(5, math.NaN(), 25))
}

func TestARotationNeedsANewKeyAndSubject(t *testing.T) {
	newKey := func() *ecdsa.PrivateKey {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		return key
	}
	ca := func(subject string, key *ecdsa.PrivateKey) []byte {
		template := &x509.Certificate{Subject: pkix.Name{CommonName: subject}, IsCA: true, BasicConstraintsValid: true}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		require.NoError(t, err)
		return steps.EncodeCertificates([]*x509.Certificate{{Raw: der}})
	}
	oldKey := newKey()
	old := ca("old", oldKey)
	added, err := steps.NewAuthorities(old, slices.Concat(ca("new", newKey()), old), false)
	require.NoError(t, err)
	require.Len(t, added, 1)
	_, err = steps.NewAuthorities(old, ca("old", newKey()), true)
	require.NoError(t, err, "a subject may be declared to stay")
	_, err = steps.NewAuthorities(old, ca("new", oldKey), true)
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err), "a key may not")
	roots, err := steps.ParseCertificates(old)
	require.NoError(t, err)
	intermediate, err := x509.CreateCertificate(rand.Reader, added[0], roots[0], added[0].PublicKey, oldKey)
	require.NoError(t, err)
	for want, bundle := range map[string][]byte{"no new CA": old, "its own issuer": steps.EncodeCertificates([]*x509.Certificate{{Raw: intermediate}}), "the key of": ca("new", oldKey), "the subject of": ca("old", newKey())} {
		_, err := steps.NewAuthorities(old, bundle, false)
		require.ErrorContains(t, err, want)
		require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err))
	}
	require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, distrusted(&tls.CertificateVerificationError{Err: errors.New("unknown")})))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, distrusted(io.EOF)))
}
