package sigstoretest

import (
	"net/http"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
)

// Workflow is a job of GitHub Actions, and Subject what Fulcio calls it.
const (
	Workflow = "example/operator/.github/workflows/release.yml@refs/heads/main"
	Subject  = "https://github.com/" + Workflow
)

func (s *Instance) issuer() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, struct {
			Issuer     string   `json:"issuer"`
			Keys       string   `json:"jwks_uri"`
			Algorithms []string `json:"id_token_signing_alg_values_supported"`
		}{s.Issuer, s.Issuer + "/keys", []string{string(jose.RS256)}})
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: s.issuerKey.Public(), Algorithm: string(jose.RS256)}}})
	})
	return mux
}

// Token returns an identity token of a workflow, with the claims that Fulcio requires of GitHub's.
func (s *Instance) Token(t *testing.T, workflow string, life time.Duration) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: s.issuerKey}, nil)
	require.NoError(t, err)
	job := map[string]any{"job_workflow_ref": workflow}
	for _, claim := range []string{
		"sha", "event_name", "repository", "workflow", "ref", "job_workflow_sha", "runner_environment", "repository_id",
		"repository_owner", "repository_owner_id", "repository_visibility", "workflow_ref", "workflow_sha", "run_id", "run_attempt",
	} {
		job[claim] = "1"
	}
	token, err := jwt.Signed(signer).Claims(job).Claims(jwt.Claims{
		Issuer: s.Issuer, Subject: "repo:example/operator", Audience: jwt.Audience{"sigstore"}, Expiry: jwt.NewNumericDate(time.Now().Add(life)),
	}).Serialize()
	require.NoError(t, err)
	return token
}
