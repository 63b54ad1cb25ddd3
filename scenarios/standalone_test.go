package scenarios

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/agent/tunnel"
)

func TestMembersHealthy(t *testing.T) {
	hosts := []string{"a", "b"}
	view := func(text string) (v memberView) {
		for member := range strings.FieldsSeq(text) {
			host, state, _ := strings.Cut(member, "=")
			v.Members = append(v.Members, memberState{host, state})
		}
		return v
	}
	good := view("b=PRIMARY a=SECONDARY")
	primary, err := agreedPrimary(hosts, []memberView{good, good})
	require.NoError(t, err)
	require.Equal(t, 1, primary)
	for text, want := range map[string]string{
		"a=PRIMARY b=SECONDARY":             "a sees b as primary, but b sees a",
		"a=SECONDARY b=SECONDARY":           "0 primaries",
		"a=PRIMARY b=PRIMARY":               "2 primaries",
		"a=RECOVERING b=PRIMARY":            "a in state RECOVERING",
		"b=PRIMARY":                         "the members [b]",
		"a=SECONDARY b=PRIMARY c=SECONDARY": "the members [a b c]",
	} {
		_, err := agreedPrimary(hosts, []memberView{good, view(text)})
		require.ErrorContains(t, err, want)
	}
}

func TestARefusalCountsOnlyWithItsOwnErrorAndAControl(t *testing.T) {
	answers := map[string]error{
		"tls.plaintext-refused":  fmt.Errorf("reading: %w", io.EOF),
		"tls.untrusted-refused":  &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}},
		"tls.hostname-refused":   &tls.CertificateVerificationError{Err: x509.HostnameError{Certificate: &x509.Certificate{}}},
		"auth.anonymous-refused": mongo.CommandError{Code: codeUnauthorized},
	}
	require.Len(t, refusals("ns", false), len(answers))
	for _, r := range refusals("ns", false) {
		require.Equal(t, evidence.Fail, verdictFor(t, r.judge(nil, nil)), r.id)
		require.Equal(t, evidence.Inconclusive, verdictFor(t, r.judge(answers[r.id], io.EOF)), r.id)
		require.Equal(t, evidence.Inconclusive, verdictFor(t, r.judge(tunnel.ErrBroken, nil)), r.id)
		for id, answer := range answers {
			require.Equal(t, id == r.id, r.judge(answer, nil) == nil, "%s answered as %s", r.id, id)
		}
	}
}

func TestAnApplicationShutOutOfItsOwnDatabaseFails(t *testing.T) {
	require.Equal(t, evidence.Fail, verdictFor(t, judgeOwn("read", mongo.CommandError{Code: codeUnauthorized})))
	require.Equal(t, evidence.Inconclusive, verdictFor(t, judgeOwn("read", io.EOF)))
}

func TestAPrivilegeElsewhereFails(t *testing.T) {
	judge := func(resources ...bson.D) evidence.Verdict {
		privileges := make([]privilege, len(resources))
		for i, resource := range resources {
			raw, err := bson.Marshal(bson.D{{Key: "resource", Value: resource}})
			require.NoError(t, err)
			require.NoError(t, bson.Unmarshal(raw, &privileges[i]))
		}
		return verdictFor(t, judgePrivileges(privileges, "app"))
	}
	own := bson.D{{Key: "db", Value: "app"}}
	require.Equal(t, evidence.Pass, judge(own))
	require.Equal(t, evidence.Inconclusive, judge())
	for _, other := range []bson.E{{Key: "db", Value: ""}, {Key: "db", Value: "admin"}, {Key: "cluster", Value: true}, {Key: "anyResource", Value: true}} {
		require.Equal(t, evidence.Fail, judge(own, bson.D{other}), other)
	}
}

func TestARenewalMustBuyTime(t *testing.T) {
	until := func(day int64) *x509.Certificate { return &x509.Certificate{NotAfter: time.Unix(day*86400, 0).UTC()} }
	authorities := []*x509.Certificate{until(9)}
	saw, err := extended(until(1), until(2), authorities)
	require.NoError(t, err)
	require.Contains(t, saw, "the end moved from 1970-01-02")
	saw, err = extended(until(9), until(9), authorities)
	require.NoError(t, err)
	require.Contains(t, saw, "no time was gained")
	_, err = extended(until(1), until(1), authorities)
	require.Equal(t, evidence.Fail, verdictFor(t, err))
}

func TestOptionalTLSStillOwesAnAccount(t *testing.T) {
	r := plaintext(true)
	require.NoError(t, r.judge(mongo.CommandError{Code: codeUnauthorized}, nil))
	require.NoError(t, r.judge(io.EOF, nil))
	require.Equal(t, evidence.Fail, verdictFor(t, r.judge(nil, nil)))
	require.Equal(t, evidence.Inconclusive, verdictFor(t, r.judge(mongo.CommandError{Code: codeUnauthorized}, io.EOF)), "TLS must work")
	require.ErrorContains(t, plaintext(false).judge(nil, nil), "can declare tls-optional")
}

func TestReplicaWrites(t *testing.T) {
	members := []Member{{Pod: "a"}, {Pod: "b"}}
	refused := mongo.CommandError{Code: codeNotWritablePrimary}
	judge := func(results ...error) evidence.Verdict {
		return verdictFor(t, judgeDirectWrites(members, members[0], results))
	}
	require.Equal(t, evidence.Pass, judge(nil, refused))
	require.Equal(t, evidence.Fail, judge(nil, nil))
	require.Equal(t, evidence.Inconclusive, judge(nil, io.EOF))
	require.Equal(t, evidence.Inconclusive, judge(refused, nil), "an election")
}

func TestRoundTripHasEveryTypeAndNoticesAnyChange(t *testing.T) {
	doc, err := everyType("id")
	require.NoError(t, err)
	values, err := doc.Values()
	require.NoError(t, err)
	seen := map[bson.Type]bool{}
	for _, v := range values {
		if seen[v.Type] = true; v.Type == bson.TypeArray {
			seen[v.Array().Index(0).Type] = true
		}
	}
	for kind := bson.TypeDouble; kind <= bson.TypeDecimal128; kind++ {
		require.True(t, seen[kind], kind)
	}
	require.True(t, seen[bson.TypeMinKey] && seen[bson.TypeMaxKey])

	require.NoError(t, sameBytes(doc, slices.Clone(doc)))
	changed := slices.Clone(doc)
	changed.Lookup("binary80").Value[4] = 0 // the subtype
	err = sameBytes(doc, changed)
	require.Equal(t, evidence.Fail, verdictFor(t, err))
	require.ErrorContains(t, err, "binary80")
}

func TestMetrics(t *testing.T) {
	m := &Metrics{Inserts: []string{"ops", "repl"}, Labels: map[string]string{"type": "insert"}}
	sum, err := m.sum(strings.NewReader("# TYPE ops counter\nops{type=\"insert\"} 3\nops{type=\"query\"} 50\nrepl{type=\"insert\"} 4\n"))
	require.NoError(t, err)
	require.InDelta(t, 7, sum, 0)
	_, err = m.sum(strings.NewReader("other 1\n"))
	require.ErrorContains(t, err, "no series")

	require.NoError(t, stoodStill(5, 6))
	require.Equal(t, evidence.Fail, verdictFor(t, stoodStill(5, 5+monitoredWrites)))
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
		return encodeCertificates([]*x509.Certificate{{Raw: der}})
	}
	oldKey := newKey()
	old := ca("old", oldKey)
	added, err := newAuthorities(old, slices.Concat(ca("new", newKey()), old), false)
	require.NoError(t, err)
	require.Len(t, added, 1)
	_, err = newAuthorities(old, ca("old", newKey()), true)
	require.NoError(t, err, "a subject may be declared to stay")
	_, err = newAuthorities(old, ca("new", oldKey), true)
	require.Equal(t, evidence.Fail, verdictFor(t, err), "a key may not")
	roots, err := parseCertificates(old)
	require.NoError(t, err)
	intermediate, err := x509.CreateCertificate(rand.Reader, added[0], roots[0], added[0].PublicKey, oldKey)
	require.NoError(t, err)
	for want, bundle := range map[string][]byte{"no new CA": old, "its own issuer": encodeCertificates([]*x509.Certificate{{Raw: intermediate}}), "the key of": ca("new", oldKey), "the subject of": ca("old", newKey())} {
		_, err := newAuthorities(old, bundle, false)
		require.ErrorContains(t, err, want)
		require.Equal(t, evidence.Fail, verdictFor(t, err))
	}
	require.Equal(t, evidence.Fail, verdictFor(t, distrusted(&tls.CertificateVerificationError{Err: errors.New("unknown")})))
	require.Equal(t, evidence.Inconclusive, verdictFor(t, distrusted(io.EOF)))
}
