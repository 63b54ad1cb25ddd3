// Package sigstoretest runs a Sigstore instance on loopback. Fulcio's own server code issues the
// certificates, and Rekor's own code validates and encodes the entries.
package sigstoretest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/release/sign"
	"github.com/assay/assay/internal/testkit/evidencetest"
)

// Instance has the addresses of its services, and the path of its trusted_root.json.
type Instance struct {
	Issuer, Fulcio, Rekor, TrustedRoot string

	// Environment gives cosign the same trust, for the signatures that it keeps under tags.
	Environment []string

	issuerKey *rsa.PrivateKey
}

// Start starts an instance that ends with the test.
func Start(t *testing.T) *Instance {
	issuerKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	s := &Instance{issuerKey: issuerKey, TrustedRoot: filepath.Join(t.TempDir(), "trusted_root.json")}
	s.Issuer = serve(t, s.issuer())
	certificates, entries := newLog(t), newLog(t)
	s.Rekor = serve(t, entries.rekor(t))
	certificates.BaseURL, entries.BaseURL = serve(t, certificates.transparency()), s.Rekor
	handler, authority := fulcio(t, s.Issuer, certificates.BaseURL)
	s.Fulcio = serve(t, handler)

	material, err := root.NewTrustedRoot(root.TrustedRootMediaType01,
		[]root.CertificateAuthority{&root.FulcioCertificateAuthority{Root: authority, URI: s.Fulcio, ValidityPeriodStart: authority.NotBefore}},
		certificates.listed(), nil, entries.listed())
	require.NoError(t, err)
	text, err := material.MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(s.TrustedRoot, text, 0o644))
	for variable, block := range map[string]*pem.Block{
		"SIGSTORE_ROOT_FILE":              {Type: "CERTIFICATE", Bytes: authority.Raw},
		"SIGSTORE_REKOR_PUBLIC_KEY":       {Type: "PUBLIC KEY", Bytes: entries.der},
		"SIGSTORE_CT_LOG_PUBLIC_KEY_FILE": {Type: "PUBLIC KEY", Bytes: certificates.der},
	} {
		path := filepath.Join(filepath.Dir(s.TrustedRoot), variable)
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o644))
		s.Environment = append(s.Environment, variable+"="+path)
	}
	return s
}

// Signed returns r, set to be signed by the workflow. It sets the token in the environment.
func (s *Instance) Signed(t *testing.T, workflow string, r evidencetest.Run) evidencetest.Run {
	t.Setenv("SIGSTORE_ID_TOKEN", s.Token(t, workflow, time.Hour))
	return With(t, sign.Request{Fulcio: Address(t, s.Fulcio), Rekor: Address(t, s.Rekor)}, r)
}

// With returns r, set to be signed as a run with that request is.
func With(t *testing.T, request sign.Request, r evidencetest.Run) evidencetest.Run {
	request.Password = func() ([]byte, error) { return []byte(evidencetest.Password), nil }
	signing, err := sign.Prepare(request)
	require.NoError(t, err)
	r.Signer, r.Log, r.Keyless = signing.Signer, signing.Log(t.Context(), io.Discard), signing.Keyless()
	return r
}

// Address parses the address of a service.
func Address(t *testing.T, url string) (a sign.Address) {
	require.NoError(t, a.Set(url))
	return a
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

// log is the key of a transparency log, and how a trusted root describes it.
type log struct {
	root.TransparencyLog
	key *ecdsa.PrivateKey
	der []byte
}

func newLog(t *testing.T) *log {
	key := newKey(t)
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	require.NoError(t, err)
	id := sha256.Sum256(der)
	return &log{key: key, der: der, TransparencyLog: root.TransparencyLog{
		ID: id[:], PublicKey: key.Public(), HashFunc: crypto.SHA256, SignatureHashFunc: crypto.SHA256, ValidityPeriodStart: time.Now().Add(-time.Hour),
	}}
}

func (l *log) listed() map[string]*root.TransparencyLog {
	return map[string]*root.TransparencyLog{hex.EncodeToString(l.ID): &l.TransparencyLog}
}

func (l *log) sign(message []byte) ([]byte, error) {
	return crypto.SignMessage(l.key, rand.Reader, message, crypto.SHA256)
}
