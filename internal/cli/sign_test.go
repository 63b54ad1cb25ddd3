package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestABadKeyIsRefusedBeforeTheRunStarts(t *testing.T) {
	private, public := et.Keys(t)
	out := filepath.Join(t.TempDir(), "out")
	t.Setenv(passwordVariable, "wrong")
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
		{[]string{disputed}, exitNoVerdict, "judged by checkers 0.0.1", "rejected"},
		{[]string{disputed, "-o", "json"}, exitNoVerdict, `"intact": true`, `"verdict"`},
	} {
		code, stdout, stderr := onEvidence(append([]string{"verify"}, tc.args...)...)
		assert.Equal(t, tc.code, code, tc.args)
		assert.Contains(t, stdout+stderr, tc.want)
		assert.NotContains(t, stdout, tc.never)
	}
}

func TestTheLogHearsOnlyWhenAsked(t *testing.T) {
	private, public := et.Keys(t)
	dir := et.Seal(t, et.Run{Key: private})
	t.Setenv(passwordVariable, et.Password)
	requests, status := make(chan []byte, 8), make(chan int, 2)
	log := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "POST /api/v1/log/entries", r.Method+" "+r.URL.Path)
		body, _ := io.ReadAll(r.Body)
		requests <- body
		w.WriteHeader(<-status)
		_, _ = io.WriteString(w, `{"24296fb2": {"logIndex": 7}}`)
	}))
	defer log.Close()
	upload := func(args ...string) (string, error) {
		var said strings.Builder
		cmd := &cobra.Command{}
		cmd.SetErr(&said)
		f := addSignFlags(cmd)
		require.NoError(t, cmd.ParseFlags(append(args, "--key", private)))
		signer, err := f.signer()
		require.NoError(t, err)
		err = f.upload(t.Context(), dir, signer)
		return said.String(), err
	}
	status <- http.StatusCreated
	status <- http.StatusBadRequest

	said, err := upload()
	require.NoError(t, err)
	require.Empty(t, said)
	require.Empty(t, requests)

	said, err = upload("--rekor-url", log.URL)
	require.NoError(t, err)
	assert.Contains(t, said, "at index 7, as 24296fb2")
	key, err := os.ReadFile(public)
	require.NoError(t, err)
	want, err := json.Marshal(map[string]any{"apiVersion": "0.0.1", "kind": "dsse", "spec": map[string]any{
		"proposedContent": map[string]any{"envelope": folder{t, dir}.read(evidence.AttestationFile), "publicKeys": [][]byte{key}},
	}})
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(<-requests))

	_, err = upload("--rekor-url", log.URL)
	assert.ErrorContains(t, err, "is not in the transparency log")
}
