package sign_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/sign"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	st "github.com/assay/assay/internal/testkit/sigstoretest"
)

// noIdentity hides that of the CI job in which the tests may be running.
func noIdentity(t *testing.T) {
	for _, name := range []string{"SIGSTORE_ID_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"} {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
}

func intact(t *testing.T, r et.Run) evidence.Verification {
	v, err := evidence.Verify(et.Seal(t, r))
	require.NoError(t, err)
	require.Empty(t, v.Damage)
	return v
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestRekorTakesTheEntryOfAKey(t *testing.T) {
	s := st.Start(t)
	private, public := et.Keys(t)
	assert.Nil(t, intact(t, st.With(t, sign.Request{Key: private}, et.Run{})).Bundle, "no log was named")
	v := intact(t, st.With(t, sign.Request{Key: private, Rekor: st.Address(t, s.Rekor+"/")}, et.Run{}))
	assert.Contains(t, string(v.Bundle), `"inclusionProof"`)
	assert.False(t, v.Run.Keyless)

	// The control: the same entry is refused with the key under a name that Rekor's schema lacks.
	key, err := os.ReadFile(public)
	require.NoError(t, err)
	for field, status := range map[string]int{"verifiers": http.StatusCreated, "publicKeys": http.StatusBadRequest} {
		body, err := json.Marshal(map[string]any{"apiVersion": "0.0.1", "kind": "dsse", "spec": map[string]any{
			"proposedContent": map[string]any{"envelope": string(v.Attestation), field: [][]byte{key}},
		}})
		require.NoError(t, err)
		answer, err := http.Post(s.Rekor+"/api/v1/log/entries", "application/json", strings.NewReader(string(body)))
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		assert.Equal(t, status, answer.StatusCode, field)
	}
}

func TestALogThatFailsCostsNoEvidence(t *testing.T) {
	private, _ := et.Keys(t)
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the entry followed a redirect") })
	for name, handler := range map[string]http.HandlerFunc{
		"refusal": http.NotFound,
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"no proof": func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			assert.Equal(t, "user secret /log/api/v1/log/entries", user+" "+password+" "+r.URL.Path)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, `{"24296fb2": {"logIndex": 7}}`)
		},
	} {
		log := strings.Replace(serve(t, handler), "//", "//user:secret@", 1) + "/log"
		v := intact(t, st.With(t, sign.Request{Key: private, Rekor: st.Address(t, log)}, et.Run{SealError: "is not in the transparency log: http://user:xxxxx@"}))
		assert.NotNil(t, v.Attestation, name)
		assert.NoFileExists(t, filepath.Join(v.Dir, evidence.BundleFile), name)
	}
}

func TestAWorkflowIsAskedForAFreshTokenAtTheEnd(t *testing.T) {
	noIdentity(t)
	s := st.Start(t)
	var asked atomic.Int32
	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")
	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_URL", serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		assert.Equal(t, "sigstore", r.URL.Query().Get("audience"))
		_, _ = io.WriteString(w, `{"value": "`+s.Token(t, st.Workflow, time.Minute)+`"}`)
	})+"?api-version=2.0")
	run := st.With(t, sign.Request{Fulcio: st.Address(t, s.Fulcio), Rekor: st.Address(t, s.Rekor)}, et.Run{})
	assert.EqualValues(t, 1, asked.Load())
	v := intact(t, run)
	assert.EqualValues(t, 2, asked.Load())
	assert.True(t, v.Run.Keyless)
	assert.Contains(t, string(v.Bundle), `"certificate"`)
}

func TestATokenThatFulcioRefusesCostsNoEvidence(t *testing.T) {
	noIdentity(t)
	s, other := st.Start(t), st.Start(t)
	run := s.Signed(t, st.Workflow, et.Run{SealError: "no identity vouches for it"})
	t.Setenv("SIGSTORE_ID_TOKEN", other.Token(t, st.Workflow, time.Hour))
	assert.Nil(t, intact(t, run).Bundle)
}

func TestWhatWouldFailAtTheEndIsRefusedAtTheStart(t *testing.T) {
	noIdentity(t)
	s := st.Start(t)
	fulcio, rekor := st.Address(t, s.Fulcio), st.Address(t, s.Rekor)
	keyless := sign.Request{Fulcio: fulcio, Rekor: rekor}
	_, err := sign.Prepare(keyless)
	require.ErrorContains(t, err, "needs the job's identity")
	for want, c := range map[string]struct {
		token   string
		request sign.Request
	}{
		"token expired at":         {s.Token(t, st.Workflow, -time.Minute), keyless},
		"not a signed JWT":         {"$ID_TOKEN", keyless},
		"leave out it or --key":    {"", sign.Request{Key: "cosign.key", Fulcio: fulcio, Rekor: rekor}},
		"needs --rekor-url":        {"", sign.Request{Fulcio: fulcio}},
		"needs --key or":           {"", sign.Request{Rekor: rekor}},
		"no provider for nokms://": {"", sign.Request{Key: "nokms://key"}},
	} {
		t.Setenv("SIGSTORE_ID_TOKEN", c.token)
		_, err := sign.Prepare(c.request)
		assert.ErrorContains(t, err, want)
	}
}
