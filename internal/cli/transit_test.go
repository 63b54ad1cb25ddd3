package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func withCRLF(entries []et.Entry) []et.Entry {
	for i := range entries {
		entries[i].Text = strings.ReplaceAll(entries[i].Text, "\n", "\r\n")
	}
	return entries
}

func TestAReleasedRunInTransit(t *testing.T) {
	dir := unpackReleased(t, "testdata/released/run.tar.bz2")
	out := et.Entries(t, dir, "")
	gate := []string{"gate", "--image", releasedImage, "--policy", "testdata/released/policy.yaml", "--attempts", filepath.Join(dir, "out/attempts.jsonl")}
	whole := et.Download(t, et.Zip(t, out...))
	for _, args := range [][]string{{"verify"}, {"report"}, gate} {
		code, stdout, stderr := onEvidence(append(args, whole)...)
		assert.Zero(t, code, "%s: %s%s", args[0], stdout, stderr)
	}

	for want, entries := range map[string][]et.Entry{
		"SHA256SUMS: has converted line ends":            withCRLF(slices.Clone(out)),
		"was sealed empty and is missing (like 71 more)": slices.DeleteFunc(slices.Clone(out), func(e et.Entry) bool { return e.Text == "" }),
		".DS_Store: was not sealed":                      append(slices.Clone(out), et.Entry{Name: "out/" + releasedID + "/.DS_Store", Text: "x"}),
	} {
		file := et.Download(t, et.Tar(t, entries...))
		code, stdout, _ := onEvidence("verify", file, "-o", "json")
		assert.Equal(t, exitRejected, code)
		var result verifyResult
		require.NoError(t, json.Unmarshal([]byte(stdout), &result))
		assert.False(t, result.Intact)
		assert.Empty(t, result.Verdict)
		require.Len(t, result.Damage, 1)
		assert.Contains(t, result.Damage[0].String(), want)

		code, stdout, _ = onEvidence(append(gate, file)...)
		assert.Equal(t, exitRejected, code)
		assert.Contains(t, stdout, result.Damage[0].String())
	}
}

func TestASignatureIsCheckedInAnArchiveAndAfterTransit(t *testing.T) {
	dir := unpackReleased(t, releasedData+"signed-run.tar.bz2")
	signed, key := et.Entries(t, filepath.Join(dir, "signed"), ""), filepath.Join(dir, "cosign.pub")
	_, otherKey := et.Keys(t)
	code, stdout, _ := onEvidence("verify", et.Download(t, et.Zip(t, signed...)), "--key", key)
	assert.Zero(t, code)
	assert.Contains(t, stdout, "Signed by the key given")

	converted := et.Download(t, et.Zip(t, withCRLF(signed)...))
	code, stdout, _ = onEvidence("verify", converted, "--key", key)
	assert.Equal(t, exitRejected, code)
	assert.Regexp(t, `^Evidence rejected: .*\n.*converted line ends.*\n$`, stdout)
	_, stdout, _ = onEvidence("verify", converted, "--key", otherKey)
	assert.Regexp(t, `converted line ends.*\n.*not from a trusted key.*\n$`, stdout)
}

func TestABadArchiveIsAUsageError(t *testing.T) {
	file := et.Download(t, et.Zip(t, et.Entries(t, et.Seal(t, et.Run{}), "")...))
	require.NoError(t, os.Truncate(file, 2000))
	for _, args := range [][]string{{"verify"}, {"report"}, {"gate", "--image", et.Image}} {
		code, _, stderr := onEvidence(append(args, file)...)
		assert.Equal(t, exitUsage, code)
		assert.Contains(t, stderr, file+": the archive is cut short or damaged")
	}
}

func TestVerifyShowsSkippedChecks(t *testing.T) {
	run := et.Seal(t, et.Run{EditScenario: func(s *evidence.Scenario) {
		s.Checks = append(s.Checks, evidence.Check{ID: "own.check", Verdict: evidence.Skipped, Observed: "no such operation\x1b"})
	}})
	code, stdout, _ := onEvidence("verify", run)
	assert.Zero(t, code)
	assert.Regexp(t, `Verdict: pass, with 1 check skipped\n  pass +scaling\nown.check in scaling was skipped: no such operation\\x1b\n`, stdout)

	_, stdout, _ = onEvidence("verify", run, "-o", "json")
	assert.Regexp(t, `"skipped": \[\s+\{\s+"scenario": "scaling",\s+"check": "own.check",\s+"reason": "no such operation\\u001b"\s+\}\s+\]`, stdout)
	_, stdout, _ = onEvidence("verify", et.Seal(t, et.Run{}), "-o", "json")
	assert.Contains(t, stdout, `"skipped": []`)
}
