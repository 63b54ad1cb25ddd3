package trust_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/sign"
	"github.com/assay/assay/internal/release/trust"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/internal/testkit/sigstoretest"
)

const subject = sigstoretest.Subject

func sealed(t *testing.T, r et.Run) evidence.Verification {
	v := must(evidence.Verify(et.Seal(t, r)))
	require.Empty(t, v.Damage)
	return v
}

func saved(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "trusted_root.json")
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

// rootWith returns the trusted root of ours, with one part from that of theirs.
func rootWith(t *testing.T, ours, theirs *sigstoretest.Instance, part string) string {
	var a, b map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(must(os.ReadFile(ours.TrustedRoot)), &a))
	require.NoError(t, json.Unmarshal(must(os.ReadFile(theirs.TrustedRoot)), &b))
	a[part] = b[part]
	return saved(t, must(json.Marshal(a)))
}

func TestOnlyTheNamedIdentityVouchesForARun(t *testing.T) {
	s, other := sigstoretest.Start(t), sigstoretest.Start(t)
	run := sealed(t, s.Signed(t, sigstoretest.Workflow, et.Run{}))
	exact := trust.Identity{Issuer: s.Issuer, Subject: subject}
	pattern := func(p string) trust.Identity { return trust.Identity{Issuer: s.Issuer, SubjectPattern: p} }
	byPowerShell := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(must(os.ReadFile(s.TrustedRoot))))

	for name, c := range map[string]struct {
		identities  []trust.Identity
		root, cause string
	}{
		"exact":                {identities: []trust.Identity{exact}},
		"the second of two":    {identities: []trust.Identity{{Issuer: s.Issuer, Subject: "else"}, exact}},
		"a pattern":            {identities: []trust.Identity{pattern(`https://github\.com/example/operator/.*@refs/heads/(main|release)`)}},
		"a root in UTF-16":     {identities: []trust.Identity{exact}, root: saved(t, byPowerShell)},
		"another subject":      {identities: []trust.Identity{{Issuer: s.Issuer, Subject: subject + "2"}}, cause: subject},
		"another issuer":       {identities: []trust.Identity{{Issuer: other.Issuer, Subject: subject}}, cause: s.Issuer},
		"a pattern for a part": {identities: []trust.Identity{pattern(`example/operator`), pattern(`https://github\.com/example|x`)}, cause: subject},
		"another authority":    {identities: []trust.Identity{exact}, root: rootWith(t, s, other, "certificateAuthorities"), cause: "leaf certificate"},
		"another log":          {identities: []trust.Identity{exact}, root: rootWith(t, s, other, "tlogs"), cause: "log inclusion"},
		"another CT log":       {identities: []trust.Identity{exact}, root: rootWith(t, s, other, "ctlogs"), cause: "certificate timestamp"},
	} {
		if c.root == "" {
			c.root = s.TrustedRoot
		}
		signer, damage := must(trust.Load(nil, c.identities, c.root)).CheckRun(run)
		if c.cause == "" {
			require.Nil(t, damage, name)
			assert.Equal(t, trust.Signer{Key: run.Run.Signer, Identity: &exact}, signer, name)
		} else {
			require.Len(t, damage, 1, name)
			assert.Contains(t, damage[0].Problem, c.cause, name)
			assert.NotContains(t, damage[0].Problem, "\n", name)
			assert.Zero(t, signer, name)
		}
	}
}

func TestAGenuineBundleVouchesForNoOtherRun(t *testing.T) {
	s := sigstoretest.Start(t)
	private, public := et.Keys(t)
	byIdentity := must(trust.Load(nil, []trust.Identity{{Issuer: s.Issuer, Subject: subject}}, s.TrustedRoot))
	byKey := must(trust.Load([]string{public}, nil, ""))
	byEither := must(trust.Load([]string{public}, []trust.Identity{{Issuer: s.Issuer, Subject: subject}}, s.TrustedRoot))
	genuine := sealed(t, s.Signed(t, sigstoretest.Workflow, et.Run{}))
	forked := sealed(t, s.Signed(t, "stranger/operator/.github/workflows/release.yml@refs/heads/main", et.Run{}))
	keyed := sealed(t, sigstoretest.With(t, sign.Request{Key: private, Rekor: sigstoretest.Address(t, s.Rekor)}, et.Run{}))

	borrowing, stripped, posing, backdated := forked, genuine, keyed, genuine
	borrowing.Bundle, stripped.Bundle, posing.Run.Keyless = genuine.Bundle, nil, true
	backdated.Bundle = regexp.MustCompile(`("integratedTime":"\d+)\d"`).ReplaceAll(genuine.Bundle, []byte(`$1"`))
	require.NotEqual(t, genuine.Bundle, backdated.Bundle)
	var b bundle.Bundle
	require.NoError(t, b.UnmarshalJSON(genuine.Bundle))
	unlogged := genuine
	b.VerificationMaterial.TlogEntries = nil
	unlogged.Bundle = must(trust.Marshal(b.Bundle))

	for cause, c := range map[string]struct {
		signers trust.Signers
		run     evidence.Verification
	}{
		"stranger/operator":      {byEither, forked},
		"is for another key":     {byIdentity, borrowing},
		"keyless signing failed": {byIdentity, stripped},
		"no key is trusted":      {byIdentity, keyed},
		"trusted identity":       {byIdentity, posing},
		"log inclusion":          {byIdentity, backdated},
		"verified log entries":   {byIdentity, unlogged},
		"no identity is trusted": {byKey, genuine},
		"only hashed":            {byIdentity, sealed(t, et.Run{})},
	} {
		_, damage := c.signers.CheckRun(c.run)
		require.Len(t, damage, 1, cause)
		assert.Contains(t, damage[0].Problem, cause)
	}
	for _, run := range []evidence.Verification{genuine, keyed} {
		signer, damage := byEither.CheckRun(run)
		require.Nil(t, damage)
		assert.Equal(t, run.Run.Keyless, signer.Identity != nil)
	}
}

func TestWhatCannotBeTrustedIsRefused(t *testing.T) {
	s := sigstoretest.Start(t)
	good := []trust.Identity{{Issuer: s.Issuer, Subject: subject}}
	page := saved(t, []byte("<html>404</html>"))
	for want, c := range map[string]struct {
		keys       []string
		identities []trust.Identity
		root       string
	}{
		"needs an issuer":                  {identities: []trust.Identity{{Subject: subject}}, root: s.TrustedRoot},
		"either a subject":                 {identities: []trust.Identity{{Issuer: s.Issuer}}, root: s.TrustedRoot},
		"or a pattern":                     {identities: []trust.Identity{{Issuer: s.Issuer, Subject: subject, SubjectPattern: "a"}}, root: s.TrustedRoot},
		"matches anyone":                   {identities: []trust.Identity{{Issuer: s.Issuer, SubjectPattern: ".*"}}, root: s.TrustedRoot},
		"error parsing regexp":             {identities: []trust.Identity{{Issuer: s.Issuer, SubjectPattern: "a)|(b"}}, root: s.TrustedRoot},
		"needs a trusted root":             {identities: good},
		"no identity to check":             {root: s.TrustedRoot},
		"no such file":                     {identities: good, root: s.TrustedRoot + ".gone"},
		"not a Sigstore trusted_root.json": {identities: good, root: page},
		"must name a certificate":          {identities: good, root: saved(t, []byte(`{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`))},
		"no provider for nokms://":         {keys: []string{"nokms://key"}},
	} {
		_, err := trust.Load(c.keys, c.identities, c.root)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPatternMustNameTheOwnerOnAPublicHost(t *testing.T) {
	const github, gitlab = "https://token.actions.githubusercontent.com", "https://gitlab.com"
	root := sigstoretest.Start(t).TrustedRoot
	for _, c := range []struct {
		issuer, pattern string
		anyone          bool
	}{
		{github, `https://github\.com/.*`, true},
		{github, `https://github\.com/[^/]+/operator/.*`, true},
		{github, `.*example/operator.*`, true},
		{github, `.*/release\.yml@refs/heads/main`, true},
		{github, `https://github\.com/example/.*|.*@refs/tags/v1`, true},
		{gitlab, `https://gitlab\.com/.+//\.gitlab-ci\.yml@refs/heads/main`, true},
		{github, `https://github\.com/example/.*`, false},
		{github, `^(?i)https://github.com/(example|stranger)/operator/.*$`, false},
		{gitlab, `https://gitlab\.com/example/.+//\.gitlab-ci\.yml@refs/heads/main`, false},
		{"https://gitlab.example", `https://gitlab\.example/.*`, false},
		{"https://accounts.example", `.*@example\.com`, false},
	} {
		_, err := trust.Load(nil, []trust.Identity{{Issuer: c.issuer, SubjectPattern: c.pattern}}, root)
		if c.anyone {
			assert.ErrorContains(t, err, "matches anyone", c.pattern)
		} else {
			assert.NoError(t, err, c.pattern)
		}
	}
}
