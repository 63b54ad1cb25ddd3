//go:build e2e

package qualify_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/scenarios"
)

// TestQualify is the run that 'make qualify' makes, with the upgrade from the last release. Its evidence stays in out/test.
func TestQualify(t *testing.T) {
	out := filepath.Join(binDir(t), "..", "out", "test")
	private, public := evidencetest.Keys(t)
	t.Setenv("COSIGN_PASSWORD", evidencetest.Password)
	require.Zero(t, start(t, assay(t), "run", "--out", out, "--key", private, "--subject", "../../fixtures/subjects/builtin-upgrade.yaml").exitCode())
	latest := filepath.Join(out, "latest")

	sums := exec.Command("sha256sum", "--strict", "--quiet", "-c", "SHA256SUMS")
	sums.Dir = latest
	said, err := sums.CombinedOutput()
	require.NoError(t, err, "%s", said)
	require.Zero(t, start(t, assay(t), "verify", latest, "--key", public).exitCode())

	v := intact(t, latest)
	require.Equal(t, evidence.Pass, v.Run.Verdict)
	suite, err := scenarios.Suite(scenarios.NewestSuite)
	require.NoError(t, err)
	require.Len(t, v.Scenarios, len(suite))
	for _, s := range v.Scenarios {
		for _, c := range s.Checks {
			assert.Equal(t, evidence.Pass, c.Verdict, "%s %s: %s", s.Scenario, c.ID, c.Observed)
		}
	}

	t.Run("renewal restarts no member", func(t *testing.T) {
		cluster := v.Scenarios[slices.IndexFunc(v.Scenarios, func(s evidence.Scenario) bool { return s.Scenario == "cluster" })]
		require.Contains(t, cluster.Measurements, evidence.Measurement{Name: "renewal.members-restarted", Value: 0, Unit: "members"})
	})
	t.Run("cosign verifies it, and the gate opens", func(t *testing.T) { signedAndGated(t, latest, public) })
	t.Run("OpenSSL accepts the overlap", func(t *testing.T) { overlapByOpenSSL(t, latest) })
	t.Run("no sealed file is empty", func(t *testing.T) {
		for _, file := range v.Run.Files {
			assert.NotZero(t, file.Size, file.Path)
		}
	})
	t.Run("the evidence holds no private key", func(t *testing.T) {
		for _, file := range v.Run.Files {
			data, err := os.ReadFile(filepath.Join(latest, file.Path))
			require.NoError(t, err)
			require.False(t, strings.Contains(string(data), "PRIVATE KEY-----"), file.Path)
		}
	})
}

// overlapByOpenSSL judges the chains that the members presented during the overlap.
func overlapByOpenSSL(t *testing.T, run string) {
	overlap := filepath.Join(run, "cluster", "overlap")
	chains, err := filepath.Glob(filepath.Join(overlap, "*.chain.pem"))
	require.NoError(t, err)
	require.Len(t, chains, 3)
	verify := func(ca, chain string) ([]byte, error) {
		return exec.Command("openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-no-CApath", "-no-CAstore",
			"-CAfile", ca, "-untrusted", chain, chain).CombinedOutput()
	}
	for _, chain := range chains {
		for _, ca := range []string{"old-ca.pem", "new-ca.pem"} {
			said, err := verify(filepath.Join(overlap, ca), chain)
			require.NoError(t, err, "%s with %s: %s", chain, ca, said)
		}
		said, err := verify(filepath.Join(run, "standalone", "overlap", "new-ca.pem"), chain)
		require.Error(t, err, "another database's CA must not do")
		require.Contains(t, string(said), "unable to get local issuer certificate")
	}
}
