//go:build e2e

package qualify_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/sigstoretest"
)

// TestFromPatchToRelease patches the operator, qualifies that image, and publishes it.
func TestFromPatchToRelease(t *testing.T) {
	t.Parallel()
	u := newUpstream(t, "tls-scale-order")
	archive, recordFile := u.path("patched", "image.tar"), u.path("patched", "provenance.json")

	require.Contains(t, u.asUser(u.dir, nil, assay(t), "patch", "patch.yaml"), "3 of 10 cases failed before the patches, and none after")
	record, err := evidence.ReadProvenance(recordFile)
	require.NoError(t, err)
	u.asUser(u.path("checkout"), []string{"GOFLAGS=-gcflags=-N", "GOWORK=" + u.path("none")}, assay(t), "patch", "../patch.yaml", "--out", "../again")
	again, err := evidence.ReadProvenance(u.path("again", "provenance.json"))
	require.NoError(t, err)
	require.Equal(t, record, again, "two builds give one digest")
	ours, err := os.ReadFile(filepath.Join(binDir(t), "assay-operator"))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(ours)), record.Binary.SHA256, "the fix gives our own operator back")

	s := sigstoretest.Start(t)
	out := u.path("out")
	run := func(image string) *process {
		return start(t, "env", "SIGSTORE_ID_TOKEN="+s.Token(t, sigstoretest.Workflow, time.Hour), assay(t), "run", "scaling", "--suite", "1", "--lab", sharedLab(t),
			"--out", out, "--fulcio-url", s.Fulcio, "--rekor-url", s.Rekor, "--operator-image", image, "--provenance", recordFile)
	}
	require.Equal(t, 2, run(u.path("upstream.tar")).exitCode(), "the record is of another image")
	content, err := os.ReadFile(archive)
	require.NoError(t, err)
	content[len(content)/2] ^= 1
	u.write("damaged.tar", string(content))
	require.Equal(t, 1, run(u.path("damaged.tar")).exitCode())
	require.NoDirExists(t, out, "neither began an attempt")

	require.Zero(t, run(archive).exitCode())
	latest := filepath.Join(out, "latest")
	signedByIdentity(t, s, latest)
	require.Equal(t, &record, intact(t, latest).Run.Provenance)

	u.write("policy.yaml", fmt.Sprintf(`apiVersion: assay.internal/v1alpha1
kind: Policy
trustedRoot: %s
identities: [{issuer: %q, subject: %q}]
scenarios: [scaling]
pins:
  provenance: {commit: %s, baseImage: %s, patches: [%s]}
limits: {maxFailedAttempts: 0}
`, s.TrustedRoot, s.Issuer, sigstoretest.Subject, u.commit, record.Base.Manifest, record.Patches[0].SHA256))
	gated := func(code int, image string, command ...string) string {
		return runOffline(t, code, assay(t), append(command, latest, "--image", image,
			"--policy", u.path("policy.yaml"), "--attempts", filepath.Join(out, "attempts.jsonl"))...)
	}
	tag := loopbackRegistry(t) + "/operator:1.0.1"
	require.Contains(t, gated(1, u.path("upstream.tar"), "image", "publish", "--to", tag), "it is for another image")
	gated(0, archive, "gate")
	released := tag + "@" + record.Manifest
	require.Contains(t, gated(0, archive, "image", "publish", "--to", tag, "--anonymous"), "Published: "+released)

	// What an auditor does, with the registry and the trusted root.
	gated(0, released, "gate")
	require.Contains(t, runOffline(t, 0, assay(t), "image", "verify", released, "--base", u.path("upstream.tar"),
		"--provenance", filepath.Join(latest, evidence.ProvenanceFile)), record.Binary.SHA256+", as expected")
	attestedByIdentity(t, s, tag)
}
