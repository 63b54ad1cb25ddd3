package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/report"
)

// sealFailedRun returns the latest link of an output folder that holds one failed run.
func sealFailedRun(t *testing.T) string {
	t.Helper()
	out := t.TempDir()
	w, err := evidence.Begin(out, evidence.Attempt{Scenarios: []string{"cluster"}})
	require.NoError(t, err)
	require.NoError(t, w.WriteFile("cluster/operator.log", []byte("a line\n")))
	require.NoError(t, w.WriteScenario(evidence.Scenario{
		Scenario: "cluster", Checks: []evidence.Check{{ID: "members.healthy", Verdict: evidence.Fail, Observed: "no primary \xff"}},
	}))
	_, err = w.Seal(evidence.Run{Images: []evidence.Image{{Role: evidence.RoleOperator, Manifest: "sha256:abc"}}}, report.Render)
	require.NoError(t, err)
	return filepath.Join(out, "latest")
}

func onEvidence(args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	code = Run(args, Streams{Out: &out, Err: &errOut})
	return code, out.String(), errOut.String()
}

func TestVerifyAcceptsIntactEvidenceOfAFailure(t *testing.T) {
	run := sealFailedRun(t)
	code, stdout, _ := onEvidence("verify", run)
	assert.Zero(t, code)
	assert.Regexp(t, `(?s)^Evidence intact: .*sha256:abc\nVerdict: fail\n  fail +cluster\n.*hashed and not signed`, stdout)

	code, stdout, _ = onEvidence("verify", run, "-o", "json")
	assert.Zero(t, code)
	var result verifyResult
	require.NoError(t, json.Unmarshal([]byte(stdout), &result))
	assert.True(t, result.Intact)
	assert.Equal(t, evidence.Fail, result.Verdict)
	assert.Contains(t, stdout, `"signed": false`)
}

func TestVerifyAndReportRejectDamage(t *testing.T) {
	run := sealFailedRun(t)
	require.NoError(t, os.WriteFile(filepath.Join(run, "cluster/operator.log"), nil, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(run, "\x1b[2J"), nil, 0o644))

	code, stdout, _ := onEvidence("verify", run)
	assert.Equal(t, exitRejected, code)
	assert.Contains(t, stdout, "cluster/operator.log: has changed")
	assert.Contains(t, stdout, `\x1b[2J: is an extra file`)

	code, stdout, _ = onEvidence("verify", run, "-o", "json")
	assert.Equal(t, exitRejected, code)
	assert.Contains(t, stdout, `"path": "cluster/operator.log"`)
	assert.NotContains(t, stdout, `"verdict"`)

	code, stdout, stderr := onEvidence("report", run)
	assert.Equal(t, exitRejected, code)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "cluster/operator.log: has changed")
}

func TestReportRendersWhatTheRunWrote(t *testing.T) {
	run := sealFailedRun(t)
	for format, name := range map[string]string{"html": "report.html", "markdown": "report.md", "junit": "junit.xml"} {
		sealed, err := os.ReadFile(filepath.Join(run, name))
		require.NoError(t, err)
		code, stdout, _ := onEvidence("report", run, "--format", format)
		assert.Zero(t, code)
		assert.Contains(t, stdout, "no primary")
		assert.Equal(t, string(sealed), stdout)
	}
}

func TestVerifyAndReportUsage(t *testing.T) {
	for want, args := range map[string][]string{
		"it has no run.json": {"verify", t.TempDir()},
		"it is not a zip or tar.gz archive, and not a run": {"verify", "testdata/released/policy.yaml"},
		"is not a run's folder":                            {"report", filepath.Join(t.TempDir(), "absent")},
		"use html, markdown or junit":                      {"report", sealFailedRun(t), "--format", "pdf"},
	} {
		code, _, stderr := onEvidence(args...)
		assert.Equal(t, exitUsage, code, want)
		assert.Contains(t, stderr, want)
	}
}
