package cli

import (
	"archive/tar"
	"compress/bzip2"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/testkit/released"
)

var suiteOneNote = catalog.SuiteNote(evidence.EngineMongoDB, 1)

// The sample is a real run of every scenario by release 0.1.0. Never regenerate it.
const (
	releasedID    = "20261227-105938-cf62694a"
	releasedImage = "sha256:bc2cee3ee0452ee1a850f7c03684ace6f7e504f9dcb205b9da5c89f40088c309"
)

const releasedData = "../testkit/released/testdata/"

func TestTheReleasedCommandsAreAccepted(t *testing.T) {
	root := &cobra.Command{Use: "assay"}
	root.AddCommand(commands(Streams{})...)
	released.Commands(t, root, releasedData+"commands/assay.txt")
}

// unpackReleased returns the folder into which it unpacked a sample.
func unpackReleased(t *testing.T, sample string) string {
	file, err := os.Open(sample)
	require.NoError(t, err)
	defer file.Close()
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	for archive := tar.NewReader(bzip2.NewReader(file)); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		require.NoError(t, err)
		if entry.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(archive)
			require.NoError(t, errors.Join(err, root.MkdirAll(filepath.Dir(entry.Name), 0o755), root.WriteFile(entry.Name, data, 0o644)))
		}
	}
}

func TestAReleasedRunKeepsItsResults(t *testing.T) {
	out := filepath.Join(unpackReleased(t, "testdata/released/run.tar.bz2"), "out")
	run := filepath.Join(out, releasedID)
	gate := []string{"gate", run, "--image", releasedImage, "--attempts", filepath.Join(out, "attempts.jsonl"), "--policy"}

	code, stdout, stderr := onEvidence(append(gate, "testdata/released/policy.yaml")...)
	require.Zero(t, code, stdout+stderr)
	assert.Equal(t, "Gate open for "+releasedImage+"\nVerified: run "+releasedID+", by its hashes only\n"+`Required:
  - suite 1: 129 checks in backup-orphans, binding, chaos, cluster, dns-orphans, recovery, scaling, stale-apiserver, standalone, teardown
  - no signature
  - pins: harnessVersion
  - limits: platform linux/amd64, minNodes 2, minScratch 16Gi, maxFailedAttempts 0
Not tested:
  - separate hosts, since the nodes share one machine and one kernel
  - arm64, or any other platform than linux/amd64
  - sharding, high load, an upgrade of the database engine, or a public endpoint
`+
		"Note: no key is trusted, so no signature was checked: forged evidence would pass\nNote: "+suiteOneNote+"\n", stdout)

	newer := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(newer, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, suite: 2}"), 0o644))
	code, stdout, _ = onEvidence(append(gate, newer)...)
	assert.Equal(t, exitRejected, code)
	assert.Contains(t, stdout, "\n  - run "+releasedID+": it used suite 1, but the policy requires suite 2; run it again with --suite 2\n")

	code, stdout, _ = onEvidence("verify", run)
	assert.Zero(t, code)
	assert.Contains(t, stdout, "Verdict: pass\n")
	code, stdout, _ = onEvidence("report", run)
	assert.Zero(t, code)
	assert.Contains(t, stdout, "# Assay qualification: Passed\n")
	assert.Contains(t, stdout, "- "+suiteOneNote+"\n")
}

// This sample is a signed run of the scenario standalone by the same release, with its public key.
func TestAReleasedSignatureAndProfileAreAccepted(t *testing.T) {
	dir := unpackReleased(t, releasedData+"signed-run.tar.bz2")
	run, policy := filepath.Join(dir, "signed"), filepath.Join(dir, "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte("{apiVersion: assay.internal/v1alpha1, kind: Policy, keys: [cosign.pub], scenarios: [standalone]}"), 0o644))
	verify := []string{"verify", run, "--key", filepath.Join(dir, "cosign.pub")}
	gate := []string{"gate", run, "--image", releasedImage, "--policy", policy}
	for _, args := range [][]string{verify, gate, {"subject", "check", filepath.Join(run, "inputs/profile.yaml")}} {
		code, stdout, stderr := onEvidence(args...)
		assert.Zero(t, code, "%s: %s%s", args[0], stdout, stderr)
	}

	require.NoError(t, os.Remove(filepath.Join(run, "attestation.json")))
	for _, args := range [][]string{verify, gate} {
		code, _, _ := onEvidence(args...)
		assert.Equal(t, exitRejected, code, "%s without the signature", args[0])
	}
}
