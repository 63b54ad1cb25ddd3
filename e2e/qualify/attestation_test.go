//go:build e2e

package qualify_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/testkit/evidencetest"
)

// documented returns the arguments of the manual's command that starts so, with each old word replaced by its new one.
func documented(t *testing.T, page, start string, oldNew ...string) []string {
	manual, err := os.ReadFile("../../docs/reference/" + page)
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(start) + `(?:.*\\\n)*.*`).Find(manual)
	require.NotNil(t, match, start)
	return strings.Fields(strings.NewReplacer(append(oldNew, "\\\n", "")...).Replace(string(match)))[1:]
}

// documentedCommand is the manual's cosign command for this key and run.
func documentedCommand(t *testing.T, public, run string) []string {
	return documented(t, "signing.md", "cosign verify-blob-attestation --key", "cosign.pub", public, "out/latest", run)
}

func TestStockCosignVerifiesTheAttestation(t *testing.T) {
	t.Parallel()
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	_, edKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	_, stranger := evidencetest.Keys(t)
	for _, spec := range []string{cosign2, cosign3} {
		cosign := condaProgram(t, spec, "cosign")
		for kind, imported := range map[string]crypto.Signer{"generated": nil, "RSA": rsaKey, "Ed25519": edKey} {
			t.Run(spec+"/"+kind, func(t *testing.T) {
				prefix := keyByCosign(t, cosign, imported)
				run := evidencetest.Seal(t, evidencetest.Run{Key: prefix + ".key"})
				command := documentedCommand(t, prefix+".pub", run)
				require.Contains(t, runOffline(t, 0, cosign, command...), "Verified OK")
				runOffline(t, 0, assay(t), "verify", run, "--key", prefix+".pub")
				if imported != nil {
					return
				}
				runOffline(t, 1, cosign, documentedCommand(t, stranger, run)...)
				require.NoError(t, os.WriteFile(filepath.Join(run, "run.json"), []byte("{}"), 0o644))
				runOffline(t, 1, cosign, command...)
			})
		}
	}
}

// keyByCosign has cosign write a pair of keys, and returns their path without .key or .pub.
func keyByCosign(t *testing.T, cosign string, imported crypto.Signer) string {
	prefix := filepath.Join(t.TempDir(), "release")
	if imported == nil {
		runOffline(t, 0, cosign, "generate-key-pair", "--output-key-prefix", prefix)
		return prefix
	}
	der, err := x509.MarshalPKCS8PrivateKey(imported)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(prefix+".pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
	runOffline(t, 0, cosign, "import-key-pair", "--key", prefix+".pem", "--output-key-prefix", prefix)
	return prefix
}

// signedAndGated holds a real run of every scenario to stock cosign, and to the example policy.
func signedAndGated(t *testing.T, run, public string) {
	for _, spec := range []string{cosign2, cosign3} {
		runOffline(t, 0, condaProgram(t, spec, "cosign"), documentedCommand(t, public, run)...)
	}
	example, err := os.ReadFile("../../fixtures/policies/release.yaml")
	require.NoError(t, err)
	// The output folder outlives the test, and with it any earlier failure.
	example = []byte(strings.Replace(string(example), "maxFailedAttempts: 0", "maxFailedAttempts: 1000", 1))
	policy := filepath.Join(filepath.Dir(public), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, example, 0o644))
	operator, _ := intact(t, run).Run.Image("operator")
	gate := []string{"gate", run, "--image", operator.Manifest}
	previous, _ := intact(t, run).Run.Image("previous.operator")
	require.Contains(t, runOffline(t, 0, assay(t), gate...), "tested the upgrade from "+previous.Manifest+"\n")
	require.Contains(t, runOffline(t, 1, assay(t), "gate", run, "--image", previous.Manifest), "only as the previous release")
	require.Contains(t, runOffline(t, 0, assay(t), gate...), "accepts any profile and database image")
	require.Contains(t, runOffline(t, 0, assay(t), append(gate, "--policy", policy, "--attempts", filepath.Join(run, "..", "attempts.jsonl"))...), "signed by")
}
