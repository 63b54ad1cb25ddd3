//go:build e2e

package qualify_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/sign"
	"github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/internal/testkit/sigstoretest"
)

const forkedWorkflow = "https://github.com/stranger/operator/.github/workflows/release.yml@refs/heads/main"

// asIdentity returns the words that make the manual's commands name an identity of the instance.
func asIdentity(s *sigstoretest.Instance, subject string, more ...string) []string {
	return append(more, "trusted_root.json", s.TrustedRoot, "https://token.actions.githubusercontent.com", s.Issuer, sigstoretest.Subject, subject)
}

// signedByIdentity holds a run to the manual's commands, which must refuse a stranger's name.
func signedByIdentity(t *testing.T, s *sigstoretest.Instance, run string) {
	for code, subject := range []string{sigstoretest.Subject, forkedWorkflow} {
		words := asIdentity(s, subject, "out/latest", run)
		require.Contains(t, runOffline(t, code, assay(t), documented(t, "signing.md", "assay verify out/latest --trusted-root", words...)...), sigstoretest.Subject)
		for _, spec := range []string{cosign2, cosign3} {
			runOffline(t, code, condaProgram(t, spec, "cosign"), documented(t, "signing.md", "cosign verify-blob-attestation --bundle", words...)...)
		}
	}
}

// attestedByIdentity holds a published image to cosign, in both of the forms that it reads.
func attestedByIdentity(t *testing.T, s *sigstoretest.Instance, tag string) {
	for code, subject := range []string{sigstoretest.Subject, forkedWorkflow} {
		bundled := documented(t, "releasing.md", "cosign verify-attestation --new-bundle-format", asIdentity(s, subject, "registry.example/operator:1.2.1", tag)...)
		tagged := []string{"verify-attestation", tag, "--new-bundle-format=false", "--type", evidence.PredicateType, "--certificate-oidc-issuer", s.Issuer, "--certificate-identity", subject}
		for _, spec := range []string{cosign2, cosign3} {
			cosign := condaProgram(t, spec, "cosign")
			runOffline(t, code, cosign, bundled...)
			runOffline(t, code, "env", slices.Concat(s.Environment, []string{cosign}, tagged)...)
		}
	}
}

func attested(t *testing.T, code int, command []string) {
	for _, spec := range []string{cosign2, cosign3} {
		for _, form := range [][]string{nil, {"--new-bundle-format=true"}, {"--new-bundle-format=false"}} {
			runOffline(t, code, condaProgram(t, spec, "cosign"), slices.Concat(command, form)...)
		}
	}
}

func TestCosignAcceptsWhatAKeyPublished(t *testing.T) {
	t.Parallel()
	s := sigstoretest.Start(t)
	private, public := evidencetest.Keys(t)
	_, other := evidencetest.Keys(t)
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, fmt.Appendf(nil, "{apiVersion: assay.internal/v1alpha1, kind: Policy, keys: [%q], scenarios: [scaling]}", public), 0o644))
	publish := func(request sign.Request) (run, tag string) {
		host := loopbackRegistry(t)
		source := pushRandom(t, host+"/built:1")
		_, digest, _ := strings.Cut(source, "@")
		run, tag = evidencetest.Seal(t, sigstoretest.With(t, request, evidencetest.Run{Image: digest})), host+"/operator:1"
		runOffline(t, 0, assay(t), "image", "publish", run, "--image", source, "--policy", policy, "--to", tag)
		return run, tag
	}

	_, tag := publish(sign.Request{Key: private})
	for code, key := range []string{public, other} {
		command := documented(t, "releasing.md", "cosign verify-attestation --key", "cosign.pub", key, "registry.example/operator:1.2.1", tag)
		attested(t, code, append(command, "--trusted-root", s.TrustedRoot))
		runOffline(t, code, condaProgram(t, cosign3, "cosign"), append(command, "--new-bundle-format=false")...)
	}
	require.Contains(t, runOffline(t, 1, assay(t), "image", "verify", tag, "--key", public), "no image signature")

	run, tag := publish(sign.Request{Key: private, Rekor: sigstoretest.Address(t, s.Rekor)})
	logged := []string{"--key", public, "--trusted-root", s.TrustedRoot, "--type", evidence.PredicateType}
	attested(t, 0, append([]string{"verify-attestation", tag}, logged...))
	for _, spec := range []string{cosign2, cosign3} {
		runOffline(t, 0, condaProgram(t, spec, "cosign"),
			append([]string{"verify-blob-attestation", filepath.Join(run, "run.json"), "--bundle", filepath.Join(run, evidence.BundleFile)}, logged...)...)
	}
}

func TestImageVerifyChecksKeylessSignaturesByCosign(t *testing.T) {
	t.Parallel()
	s, host := sigstoretest.Start(t), loopbackRegistry(t)
	for spec, flags := range map[string][]string{cosign2: nil, cosign3: {"--use-signing-config=false"}} {
		ref := pushRandom(t, host+"/operator:1")
		runOffline(t, 0, condaProgram(t, spec, "cosign"), append([]string{
			"sign", ref, "--yes", "--identity-token", s.Token(t, sigstoretest.Workflow, time.Hour), "--fulcio-url", s.Fulcio, "--rekor-url", s.Rekor, "--insecure-skip-verify",
		}, flags...)...)
		for code, subject := range []string{sigstoretest.Subject, forkedWorkflow} {
			require.Contains(t, runOffline(t, code, assay(t), "image", "verify", ref,
				"--trusted-root", s.TrustedRoot, "--certificate-oidc-issuer", s.Issuer, "--certificate-identity", subject), sigstoretest.Subject)
		}
	}
}
