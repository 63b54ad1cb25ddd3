package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/testkit/evidencetest"
)

func tempFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

// imageOfProgram returns the archive of an operator image that holds one of the host's programs.
func imageOfProgram(t *testing.T, program string) (string, image.Pin) {
	var archive bytes.Buffer
	pin, err := image.WriteOperatorArchive(t.Context(), program, &archive)
	require.NoError(t, err)
	return tempFile(t, "image.tar", archive.Bytes()), pin
}

func TestImageVerify(t *testing.T) {
	base, basePin := imageOfProgram(t, "/bin/true")
	otherBase, _ := imageOfProgram(t, "/bin/sh")
	store, err := image.Open(t.TempDir())
	require.NoError(t, err)
	resolved, err := image.Resolve(t.Context(), base)
	require.NoError(t, err)
	stored, err := store.Base(t.Context(), resolved, "/assay-operator")
	require.NoError(t, err)
	var archive bytes.Buffer
	require.NoError(t, stored.Derive(t.Context(), "/bin/false", time.Unix(0, 0), &archive))
	patched := tempFile(t, "patched.tar", archive.Bytes())
	compared := []string{patched, "--base", base, "--replaced", "/assay-operator"}

	code, stdout, _ := onEvidence(append([]string{"image", "verify", "-o", "json"}, compared...)...)
	require.Zero(t, code)
	var result imageResult
	require.NoError(t, json.Unmarshal([]byte(stdout), &result))
	require.True(t, result.Verified)
	hash, wrong := result.Replaced.SHA256, evidencetest.Hash("0")
	record := func(binary string) string {
		file := evidence.File{Path: "/assay-operator", SHA256: binary}
		data, err := evidence.Provenance{
			FormatVersion: evidence.FormatVersion, Commit: wrong, BuildFlags: []string{}, Patches: []evidence.File{file}, Binary: file, Archive: file,
			Regression: evidence.Regression{Files: []evidence.File{}, Cases: []evidence.RegressionCase{{Before: evidence.Fail, After: evidence.Pass}}},
			Base:       evidence.Image{Manifest: basePin.Manifest, Config: basePin.Config}, Manifest: result.Manifest, Config: result.Config,
		}.Encode()
		require.NoError(t, err)
		return tempFile(t, "provenance.json", data)
	}
	archive.Bytes()[archive.Len()/2] ^= 1
	_, public := evidencetest.Keys(t)
	closed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "\x1b[2J", http.StatusForbidden) }))
	defer closed.Close()

	for _, c := range []struct {
		code int
		says string
		args []string
	}{
		{0, "not checked: give --key", []string{patched}},
		{0, "not compared", compared},
		{0, "as expected", append(compared, "--sha256", strings.ToUpper(hash))},
		{0, "as expected", []string{patched, "--base", base, "--provenance", record(hash)}},
		{1, "not the expected " + wrong, append(compared, "--sha256", wrong)},
		{1, "not the expected " + wrong, []string{patched, "--base", base, "--provenance", record(wrong)}},
		{1, "names the base", []string{patched, "--base", otherBase, "--provenance", record(hash)}},
		{1, "is of the image " + result.Manifest, []string{base, "--provenance", record(hash)}},
		{1, "is damaged", []string{tempFile(t, "damaged.tar", archive.Bytes())}},
		{1, "there is no cosign signature", []string{patched, "--key", public}},
		{2, "--key is empty", []string{patched, "--key", ""}},
		{2, "--base needs --replaced", []string{patched, "--base", base}},
		{2, "need --base", []string{patched, "--replaced", "/assay-operator"}},
		{2, "no such file", []string{"gone.tar"}},
		{2, "not a tar archive", []string{public}},
		{3, `\x1b[2J`, []string{closed.Listener.Addr().String() + "/operator:1"}},
	} {
		code, stdout, stderr := onEvidence(append([]string{"image", "verify"}, c.args...)...)
		assert.Equal(t, c.code, code, c.args)
		assert.Contains(t, stdout+stderr, c.says)
	}

	for _, args := range [][]string{{"image"}, {"image", "verfy", patched}, {"patch", "gone.yaml"}, {"run", "--provenance", public}, {"run", "--provenance", ""}} {
		code, _, _ := onEvidence(args...)
		assert.Equal(t, exitUsage, code, args)
	}
}

func TestPublishNeedsAnOpenGateAndATrustedKey(t *testing.T) {
	var requests atomic.Int64
	inner := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		inner.ServeHTTP(w, r)
	}))
	defer server.Close()
	tag := server.Listener.Addr().String() + "/operator:1"
	archive, pin := imageOfProgram(t, "/bin/true")
	other, otherPin := imageOfProgram(t, "/bin/false")
	private, public := evidencetest.Keys(t)
	stranger, _ := evidencetest.Keys(t)
	const keyless = "apiVersion: assay.internal/v1alpha1\nkind: Policy\nscenarios: [scaling]\n"
	policy := tempFile(t, "policy.yaml", fmt.Appendf(nil, "%skeys: [%s]\n", keyless, public))
	seal := func(r evidencetest.Run) string { return evidencetest.Seal(t, r) }
	passed := seal(evidencetest.Run{Image: pin.Manifest, Key: private})
	failed := seal(evidencetest.Run{Image: pin.Manifest, Key: private, EditScenario: evidencetest.Judged("scale.3-5", evidence.Fail)})
	content, err := os.ReadFile(archive)
	require.NoError(t, err)
	content[len(content)/2] ^= 1
	publish := func(wantCode int, says, run, source, policy string) {
		t.Helper()
		code, stdout, stderr := onEvidence("image", "publish", run, "--image", source, "--to", tag, "--policy", policy)
		assert.Equal(t, wantCode, code, stdout+stderr)
		assert.Contains(t, stdout+stderr, says)
	}

	publish(exitUsage, "explicit policy", passed, archive, "")
	publish(exitUsage, "names no trusted key", passed, archive, tempFile(t, "policy.yaml", []byte(keyless)))
	publish(exitRejected, "for another image", passed, other, policy)
	publish(exitRejected, "is damaged", passed, tempFile(t, "image.tar", content), policy)
	publish(exitRejected, "scale.3-5", failed, archive, policy)
	publish(exitRejected, evidence.AttestationFile, seal(evidencetest.Run{Image: pin.Manifest}), archive, policy)
	publish(exitRejected, evidence.AttestationFile, seal(evidencetest.Run{Image: pin.Manifest, Key: stranger}), archive, policy)
	require.Zero(t, requests.Load(), "nothing reached the registry")

	publish(0, "Published: "+tag+"@"+pin.Manifest, passed, archive, policy)
	publish(exitRejected, "already names "+pin.Manifest, seal(evidencetest.Run{Image: otherPin.Manifest, Key: private}), other, policy)
}
