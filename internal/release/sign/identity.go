package sign

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/sigstore/cosign/v2/pkg/providers"
	_ "github.com/sigstore/cosign/v2/pkg/providers/envvar"     // SIGSTORE_ID_TOKEN, as GitLab sets it
	_ "github.com/sigstore/cosign/v2/pkg/providers/filesystem" // a pod's projected token
	_ "github.com/sigstore/cosign/v2/pkg/providers/github"     // GitHub Actions
	sigstore "github.com/sigstore/sigstore-go/pkg/sign"
)

// identityToken is asked for each time, since a token may be shorter-lived than a run.
func identityToken(ctx context.Context) (string, error) {
	if !providers.Enabled(ctx) {
		return "", errors.New("--fulcio-url needs the job's identity: set SIGSTORE_ID_TOKEN, or on GitHub grant id-token: write; " +
			"let sudo keep it with --preserve-env=SIGSTORE_ID_TOKEN,ACTIONS_ID_TOKEN_REQUEST_URL,ACTIONS_ID_TOKEN_REQUEST_TOKEN")
	}
	token, err := providers.Provide(ctx, "sigstore")
	if err != nil {
		return "", fmt.Errorf("fetching the job's identity token: %w", err)
	}
	token = strings.TrimSpace(token)
	// Only Fulcio can judge the token. This finds the usual mistakes before a run is spent.
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return "", errors.New("the job's identity token is not a signed JWT")
	}
	if expiry := claims.Expiry.Time(); expiry.Before(time.Now()) {
		return "", fmt.Errorf("the job's identity token expired at %s; it must outlast the run", expiry.UTC().Format(time.RFC3339))
	}
	return token, nil
}

// certify returns a certificate, as DER, that binds the run's key to the job's identity for some minutes.
func (s Signing) certify(ctx context.Context) ([]byte, error) {
	token, err := identityToken(ctx)
	if err != nil {
		return nil, err
	}
	fulcio := sigstore.NewFulcio(&sigstore.FulcioOptions{BaseURL: strings.TrimSuffix(s.fulcio.url.String(), "/"), Retries: 2})
	return fulcio.GetCertificate(ctx, s.keypair, &sigstore.CertificateProviderOptions{IDToken: token})
}
