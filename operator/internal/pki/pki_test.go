package pki

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	now   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	hosts = []string{"db-0.db", "db-1.db"}
)

func newCA(t *testing.T) *Authority {
	t.Helper()
	ca, err := NewAuthority("db", 0, now)
	require.NoError(t, err)
	return ca
}

// rotate also passes the CA through its Secret, as the controller does.
func rotate(t *testing.T, ca *Authority, overlap time.Duration) *Authority {
	t.Helper()
	next, err := ca.Rotate("db", ca.Generation+1, now, overlap)
	require.NoError(t, err)
	data, err := next.Data()
	require.NoError(t, err)
	next, err = ParseAuthority(data)
	require.NoError(t, err)
	return next
}

func issue(t *testing.T, ca *Authority) Material {
	t.Helper()
	m, err := ca.Issue("db", hosts, now, time.Hour)
	require.NoError(t, err)
	return m
}

func acceptedByOnly(m Material, ca *Authority) bool {
	m.CA = encodeCert(ca.cert.Raw)
	return m.Verify(hosts, now) == nil
}

func TestRotationOverlaps(t *testing.T) {
	first := newCA(t)
	second := rotate(t, first, time.Hour)
	require.NotEqual(t, first.cert.RawSubject, second.cert.RawSubject)
	require.NotEqual(t, first.cert.RawSubjectPublicKeyInfo, second.cert.RawSubjectPublicKeyInfo)
	require.EqualValues(t, 1, second.Generation)

	m := issue(t, second)
	require.True(t, acceptedByOnly(m, first))
	require.True(t, acceptedByOnly(m, second))
	require.False(t, acceptedByOnly(m, newCA(t)))

	old := issue(t, first)
	old.CA = second.Bundle()
	require.NoError(t, old.Verify(hosts, now), "a renewed member must trust one that is not yet")

	require.False(t, second.EndOverlaps(now.Add(time.Hour-time.Second)))
	require.True(t, second.EndOverlaps(now.Add(time.Hour)))
	require.Zero(t, second.OverlapUntil())
	require.False(t, acceptedByOnly(issue(t, second), first))
}

func TestASecondRotationKeepsTheFirstOverlap(t *testing.T) {
	first := newCA(t)
	second := rotate(t, first, 2*time.Hour)
	third := rotate(t, second, time.Hour)
	require.False(t, third.EndOverlaps(now.Add(time.Hour)), "the first CA's chain runs through the second")
	require.Equal(t, now.Add(2*time.Hour), third.OverlapUntil())
	for _, ca := range []*Authority{first, second, third} {
		require.True(t, acceptedByOnly(issue(t, third), ca))
	}
}

func TestCAIsDueBeforeItsCertificatesCouldOutliveIt(t *testing.T) {
	ca := newCA(t)
	require.False(t, ca.Due(now.AddDate(5, 0, 0)))
	require.True(t, ca.Due(ca.cert.NotAfter.AddDate(-2, 0, 0)))
}

func TestVerifyNamesTheFault(t *testing.T) {
	good, other := issue(t, newCA(t)), issue(t, newCA(t))
	require.NoError(t, good.Verify(hosts, now))
	for want, err := range map[string]error{
		"does not match":              Material{good.Chain, other.Key, good.CA}.Verify(hosts, now),
		"tls.crt and tls.key":         Material{}.Verify(hosts, now),
		"ca.crt holds no certificate": Material{good.Chain, good.Key, nil}.Verify(hosts, now),
		"unknown authority":           Material{good.Chain, good.Key, other.CA}.Verify(hosts, now),
		"not valid for db-2.db":       good.Verify([]string{"db-2.db"}, now),
		"expired at":                  good.Verify(hosts, now.Add(2*time.Hour)),
	} {
		require.ErrorContains(t, err, want)
	}
}
