package cli

import (
	"archive/tar"
	"compress/bzip2"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The sample is a real run of every scenario by release 0.1.0. Never regenerate it.
const (
	releasedID    = "20261227-105938-cf62694a"
	releasedImage = "sha256:bc2cee3ee0452ee1a850f7c03684ace6f7e504f9dcb205b9da5c89f40088c309"
	suiteOneNote  = "Suite 1 is not the newest, which is 2, so it does not test chaos.votes-removed-first, chaos.volumes-released in chaos."
)

// unpackReleased returns the sample's output folder.
func unpackReleased(t *testing.T) string {
	file, err := os.Open("testdata/released/run.tar.bz2")
	require.NoError(t, err)
	defer file.Close()
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	for archive := tar.NewReader(bzip2.NewReader(file)); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return filepath.Join(dir, "out")
		}
		require.NoError(t, err)
		if entry.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(archive)
			require.NoError(t, errors.Join(err, root.MkdirAll(filepath.Dir(entry.Name), 0o755), root.WriteFile(entry.Name, data, 0o644)))
		}
	}
}

func TestAReleasedRunKeepsItsResults(t *testing.T) {
	out := unpackReleased(t)
	run := filepath.Join(out, releasedID)
	gate := []string{"gate", run, "--image", releasedImage, "--attempts", filepath.Join(out, "attempts.jsonl"), "--policy"}

	code, stdout, stderr := onEvidence(append(gate, "testdata/released/policy.yaml")...)
	require.Zero(t, code, stdout+stderr)
	assert.Equal(t, "Gate open for "+releasedImage+"\nVerified: run "+releasedID+", by its hashes only\n"+
		"Note: no key is trusted, so no signature was checked: forged evidence would pass\nNote: "+suiteOneNote+"\n", stdout)

	newer := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(newer, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, suite: 2}"), 0o644))
	code, stdout, _ = onEvidence(append(gate, newer)...)
	assert.Equal(t, exitRejected, code)
	assert.Contains(t, stdout, "\n  - run "+releasedID+": it is of suite 1, and the policy requires suite 2; run it again with --suite 2\nVerified")

	code, stdout, _ = onEvidence("verify", run)
	assert.Zero(t, code)
	assert.Contains(t, stdout, "Verdict: pass\n")
	code, stdout, _ = onEvidence("report", run)
	assert.Zero(t, code)
	assert.Contains(t, stdout, "# Assay qualification: Passed\n")
	assert.Contains(t, stdout, "- "+suiteOneNote+"\n")
}
