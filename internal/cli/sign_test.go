package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/run"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/internal/testkit/sigstoretest"
)

func TestABadKeyIsRefusedBeforeTheRunStarts(t *testing.T) {
	private, public := et.Keys(t)
	out := filepath.Join(t.TempDir(), "out")
	t.Setenv(run.PasswordVariable, "wrong")
	for want, args := range map[string][]string{
		"the password is wrong":   {"--key", private},
		"give a private key":      {"--key", public},
		"no such file":            {"--key", private + ".gone"},
		"--key is empty":          {"--key", ""},
		"--rekor-url needs --key": {"--rekor-url", "http://127.0.0.1"},
		"not an http or https":    {"--rekor-url", "log"},
	} {
		// The threshold keeps a key that is wrongly accepted from starting a lab.
		code, _, stderr := onEvidence(append([]string{"run", "--out", out, "--min-scratch", "1Ei"}, args...)...)
		assert.Equal(t, exitUsage, code, want)
		assert.Contains(t, stderr, want)
		assert.NoDirExists(t, out)
	}
}

func TestVerifySaysHowFarEvidenceIsSigned(t *testing.T) {
	private, public := et.Keys(t)
	signed, unsigned := et.Seal(t, et.Run{Key: private}), et.Seal(t, et.Run{})
	disputed := et.Seal(t, et.Run{
		Edit: func(r *evidence.Run) { r.Harness.Checkers = "0.0.1" }, EditHistory: et.LoseWrite, EditScenario: et.Judged(check.NoLostWritesID, evidence.Pass),
	})
	for _, tc := range []struct {
		args        []string
		code        int
		want, never string
	}{
		{[]string{signed, "--key", public}, 0, "Signed by the key given", "forgery"},
		{[]string{signed, "--key", public, "-o", "json"}, 0, `"signed": true`, "disagreements"},
		{[]string{signed}, 0, "The signature was NOT checked", "Signed by"},
		{[]string{signed, "-o", "json"}, 0, `"signed": false`, "disagreements"},
		{[]string{unsigned}, 0, "only hashed and not signed", "Signed by"},
		{[]string{unsigned, "--key", public}, exitRejected, "only hashed and not signed", "Verdict"},
		{[]string{signed, "--key", ""}, exitUsage, "--key is empty", "Verdict"},
		{[]string{disputed}, exitNoVerdict, "judged by checker version 0.0.1", "rejected"},
		{[]string{disputed, "-o", "json"}, exitNoVerdict, `"intact": true`, `"verdict"`},
	} {
		code, stdout, stderr := onEvidence(append([]string{"verify"}, tc.args...)...)
		assert.Equal(t, tc.code, code, tc.args)
		assert.Contains(t, stdout+stderr, tc.want)
		assert.NotContains(t, stdout, tc.never)
	}
}

func TestAKeylessRunIsHeldToItsIdentity(t *testing.T) {
	s := sigstoretest.Start(t)
	_, public := et.Keys(t)
	ours := et.Seal(t, s.Signed(t, sigstoretest.Workflow, et.Run{}))
	forked := et.Seal(t, s.Signed(t, "stranger/operator/.github/workflows/release.yml@refs/heads/main", et.Run{}))
	identity := []string{"--trusted-root", s.TrustedRoot, "--certificate-oidc-issuer", s.Issuer, "--certificate-identity", sigstoretest.Subject}
	gate := func(run, trust string) []string {
		policy := filepath.Join(filepath.Dir(s.TrustedRoot), rand.Text())
		require.NoError(t, os.WriteFile(policy, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, scenarios: [scaling], "+trust+"}"), 0o644))
		return []string{"gate", run, "--image", et.Image, "--policy", policy}
	}
	identities := fmt.Sprintf(`identities: [{issuer: %q, subjectPattern: 'https://github\.com/example/.*'}]`, s.Issuer)
	for _, tc := range []struct {
		args []string
		code int
		want string
	}{
		{append([]string{"verify", ours}, identity...), 0, "Signed by " + sigstoretest.Subject + " of the issuer " + s.Issuer},
		{append([]string{"verify", ours, "-o", "json"}, identity...), 0, `"subject": "` + sigstoretest.Subject},
		{append([]string{"verify", forked}, identity...), exitRejected, "is not from a trusted identity"},
		{append([]string{"verify", ours, "--key", public}, identity...), exitUsage, "either --key or an identity"},
		{append([]string{"verify", ours}, identity[:2]...), exitUsage, "no identity to check"},
		{append([]string{"verify", ours}, identity[:4]...), exitUsage, "needs --certificate-identity"},
		{append([]string{"verify", ours}, identity[2:]...), exitUsage, "needs a trusted root"},
		{[]string{"verify", ours, "--certificate-identity", ""}, exitUsage, "is empty"},
		{[]string{"verify", ours}, 0, "NOT checked: give --certificate-identity"},
		{[]string{"verify", ours, "--key", public}, exitRejected, "no identity is trusted"},
		{[]string{"report", ours}, 0, "--certificate-identity SUBJECT"},
		{gate(ours, identities+", trustedRoot: trusted_root.json"), 0, "signed by " + sigstoretest.Subject},
		{gate(forked, identities+", trustedRoot: trusted_root.json"), exitRejected, "stranger/operator"},
		{gate(et.Seal(t, et.Run{}), identities+", trustedRoot: trusted_root.json"), exitRejected, "only hashed"},
		{gate(ours, identities), exitUsage, "needs a trusted root"},
		{gate(ours, "trustedRoot: trusted_root.json"), exitUsage, "no identity to check"},
		{gate(ours, "identities: [], trustedRoot: trusted_root.json"), exitUsage, "identities is empty"},
	} {
		code, stdout, stderr := onEvidence(tc.args...)
		assert.Equal(t, tc.code, code, tc.args)
		assert.Contains(t, stdout+stderr, tc.want)
	}
}
