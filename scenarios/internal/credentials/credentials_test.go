package credentials

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	pass, fail, unknown = evidence.Pass, evidence.Fail, evidence.Inconclusive
	year                = 365 * 24 * time.Hour
)

var member = sdk.Member{Pod: "db-0", Host: "db-0.db:27017"}

func TestEachHalfOfAChangeIsJudgedOnEveryMember(t *testing.T) {
	refusal, unauthorized := &engine.Refusal{Reason: engine.LoginRefused, Err: errors.New("who?")}, &engine.Refusal{Reason: engine.Forbidden, Err: errors.New("no")}
	for name, tc := range map[string]struct {
		withNew, withOld  error
		accepted, refused evidence.Verdict
	}{
		"changed":           {nil, refusal, pass, pass},
		"ignored":           {refusal, nil, fail, fail},
		"both work":         {nil, nil, pass, fail},
		"old one logs in":   {nil, unauthorized, pass, fail},
		"locked out":        {refusal, refusal, fail, unknown},
		"rights lost":       {unauthorized, refusal, fail, unknown},
		"unreachable":       {io.EOF, io.EOF, unknown, unknown},
		"old one cut short": {nil, io.EOF, pass, unknown},
	} {
		accepted, refused := judgeLogins([]sdk.Member{{Pod: "db-1"}, member}, []error{nil, tc.withNew}, []error{refusal, tc.withOld})
		assert.Equal(t, tc.accepted, scenariotest.VerdictOf(t, accepted), name)
		assert.Equal(t, tc.refused, scenariotest.VerdictOf(t, refused), name)
	}
}

type pair struct {
	cert *x509.Certificate
	key  ed25519.PrivateKey
}

// issue makes a root if by is nil.
func issue(t *testing.T, by *pair, isCA bool, life time.Duration) *pair {
	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, DNSNames: []string{"db-0.db"}, IsCA: isCA, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-year), NotAfter: time.Now().Add(life),
	}
	if by == nil {
		by = &pair{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, by.cert, public, by.key)
	require.NoError(t, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &pair{cert, key}
}

func chainOf(pairs ...*pair) (chain steps.Chain) {
	for _, p := range pairs {
		chain = append(chain, p.cert)
	}
	return chain
}

func bundleOf(pairs ...*pair) []byte { return steps.EncodeCertificates(chainOf(pairs...)) }

func TestTheWholeChainMustLastAsLongAsItsLeaf(t *testing.T) {
	root, briefRoot, expiredRoot := issue(t, nil, true, year), issue(t, nil, true, time.Hour), issue(t, nil, true, -time.Hour)
	middle, briefMiddle, orphan := issue(t, root, true, year), issue(t, root, true, time.Hour), issue(t, expiredRoot, true, year)
	leaf := func(by *pair) *pair { return issue(t, by, false, 2*time.Hour) }
	for name, tc := range map[string]struct {
		chain  steps.Chain
		bundle []byte
		harm   string
	}{
		"plain":                     {chainOf(leaf(root)), bundleOf(expiredRoot, root), "<nil>"},
		"served intermediate":       {chainOf(leaf(middle), middle), bundleOf(root), "<nil>"},
		"published intermediate":    {chainOf(leaf(middle)), bundleOf(middle), "<nil>"},
		"issued just after its CA":  {chainOf(issue(t, briefRoot, false, time.Hour+5*time.Second)), bundleOf(briefRoot), "<nil>"},
		"missing intermediate":      {chainOf(leaf(middle)), bundleOf(root), "unknown authority"},
		"another CA":                {chainOf(leaf(root)), bundleOf(briefRoot), "unknown authority"},
		"expired":                   {chainOf(issue(t, root, false, -time.Minute)), bundleOf(root), "expired"},
		"expired root":              {chainOf(leaf(orphan)), bundleOf(orphan, expiredRoot), "refuses"},
		"outlives its root":         {chainOf(leaf(briefRoot)), bundleOf(briefRoot), "outlives"},
		"outlives its intermediate": {chainOf(leaf(briefMiddle), briefMiddle), bundleOf(root), "outlives"},
	} {
		err := judgeChain(tc.chain, tc.bundle, member.Host, time.Now())
		assert.Contains(t, fmt.Sprint(err), tc.harm, name)
		assert.Equal(t, err != nil, sdk.IsViolation(err), name)
	}
	assert.Error(t, judgeChain(chainOf(leaf(root)), bundleOf(root), "db-1.db:27017", time.Now()))
}

func (w *watch) see(leaf *pair, bundle ...*pair) {
	w.note(sighting{member: member, address: member.Host, chain: chainOf(leaf), before: bundleOf(bundle...), after: bundleOf(bundle...), at: time.Now()})
}

func TestOnlyACertificateThatEndsLaterIsARenewal(t *testing.T) {
	var w watch
	ca := issue(t, nil, true, year)
	first := issue(t, ca, false, time.Hour)
	w.see(first, ca)
	w.see(first, ca)
	w.see(issue(t, ca, false, time.Hour-time.Minute), ca)
	require.ErrorContains(t, w.renewed(1), "still ends at")
	w.see(issue(t, ca, false, 2*time.Hour), ca)
	require.NoError(t, w.renewed(1))
	require.Error(t, w.renewed(2))
	assert.NoError(t, w.invalid)
	assert.NoError(t, w.distrusted)
}

func TestAMemberUnderANewNameTakesOverTheRenewalsOfTheOneItReplaces(t *testing.T) {
	var w watch
	ca, other := issue(t, nil, true, year), issue(t, nil, true, year)
	w.see(issue(t, ca, false, time.Hour), ca)
	successor := sdk.Member{Pod: "db-4", Host: "db-4:5432"}
	w.follow([]string{successor.Host})
	require.ErrorContains(t, w.renewed(1), successor.Host)
	w.note(sighting{successor, member.Host, chainOf(issue(t, other, false, 2*time.Hour)), bundleOf(other), bundleOf(other), time.Now()})
	require.NoError(t, w.renewed(1))
	assert.NoError(t, w.invalid)
	assert.True(t, sdk.IsViolation(w.distrusted))
}

func TestARenewalChangesTheCAOnlyIfItMustAndSaysSoFirst(t *testing.T) {
	for _, tc := range []struct {
		life      time.Duration
		announced bool
		want      evidence.Verdict
	}{{year, false, fail}, {year, true, fail}, {2 * time.Hour, false, fail}, {2 * time.Hour, true, pass}} {
		var w watch
		old, next := issue(t, nil, true, tc.life), issue(t, nil, true, year)
		leaf := issue(t, old, false, time.Hour)
		w.see(leaf, old)
		if tc.announced {
			w.see(leaf, old, next)
		}
		w.see(issue(t, next, false, 2*time.Hour), old, next)
		assert.NoError(t, w.invalid)
		assert.Equal(t, tc.want, scenariotest.VerdictOf(t, w.distrusted), tc)
	}
}

func TestABundleThatChangesDuringAHandshakeIsNoViolation(t *testing.T) {
	var w watch
	old, next := issue(t, nil, true, year), issue(t, nil, true, year)
	leaf := issue(t, next, false, time.Hour)
	w.note(sighting{member: member, address: member.Host, chain: chainOf(leaf), before: bundleOf(old), after: bundleOf(next), at: time.Now()})
	require.NoError(t, w.invalid)
	w.see(leaf, old)
	require.True(t, sdk.IsViolation(w.invalid))
}
