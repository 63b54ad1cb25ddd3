package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/run"
	et "github.com/assay/assay/internal/testkit/evidencetest"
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
		{[]string{signed, "--key", ""}, exitUsage, "no such file", "Verdict"},
		{[]string{disputed}, exitNoVerdict, "judged by checker version 0.0.1", "rejected"},
		{[]string{disputed, "-o", "json"}, exitNoVerdict, `"intact": true`, `"verdict"`},
	} {
		code, stdout, stderr := onEvidence(append([]string{"verify"}, tc.args...)...)
		assert.Equal(t, tc.code, code, tc.args)
		assert.Contains(t, stdout+stderr, tc.want)
		assert.NotContains(t, stdout, tc.never)
	}
}
