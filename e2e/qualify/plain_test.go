//go:build e2e

package qualify_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/scenarios"
)

// TestASecondProfile shows that the data scenarios assume nothing of our own operator: each check passes
// on a database from plain manifests, but for those that are named here, which are skipped for a reason.
func TestASecondProfile(t *testing.T) {
	t.Parallel()
	const noScale = `the profile has no "scale"`
	basics := map[string]string{"monitoring.live": "the profile has no database.metrics", "renewal.ca-overlap": `the profile has no "rotate-ca"`}
	skipped := map[string]map[string]string{
		"standalone": basics,
		"cluster":    basics,
		"scaling":    {"scale.3-5": noScale, "scale.5-7": noScale, "scale.7-3": noScale, "scale.volumes-released": noScale},
		"chaos":      {"chaos.recovers": noScale},
	}
	out := t.TempDir()
	require.Zero(t, start(t, assay(t), "run", "--subject", plainProfile(t), "--out", out, "--lab", sharedLab(t), "--parallel", "2").exitCode())
	v := intact(t, filepath.Join(out, "latest"))
	require.Len(t, v.Scenarios, len(scenarios.Builtin()))

	for _, declared := range scenarios.Builtin() {
		ran := v.Scenarios[slices.IndexFunc(v.Scenarios, func(s evidence.Scenario) bool { return s.Scenario == declared.Name })]
		reasons, supported := skipped[ran.Scenario]
		if !supported {
			assert.Equal(t, evidence.Skipped, ran.Verdict, ran.Scenario)
			for _, id := range declared.Checks {
				assert.Regexp(t, `the profile has no "(delete|bind|store)"`, checkOf(t, ran, id).Observed, "%s %s", ran.Scenario, id)
			}
			continue
		}
		for _, id := range slices.Concat(declared.Checks, evidence.GenericChecks()) {
			c, want := checkOf(t, ran, id), evidence.Pass
			if reasons[id] != "" {
				want = evidence.Skipped
			}
			assert.Equal(t, want, c.Verdict, "%s %s: %s", ran.Scenario, id, c.Observed)
			assert.Contains(t, c.Observed, reasons[id], "%s %s", ran.Scenario, id)
		}
		switch ran.Scenario {
		case "cluster":
			assert.Contains(t, ran.Measurements, evidence.Measurement{Name: "renewal.members-restarted", Value: 3, Unit: "members"})
		case "chaos":
			assert.Len(t, ran.Faults, 4)
			assert.Regexp(t, `recovered from \[("[^"]+" ?){4}\]`, checkOf(t, ran, "chaos.recovers").Observed)
		}
	}
}

// plainProfile completes testdata/plain with an image, certificates and passwords.
func plainProfile(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/plain")))
	saveStarter(t, filepath.Join(dir, "starter.tar"))

	root := issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "shop root"}, NotAfter: time.Now().Add(72 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	server := func(life time.Duration) string {
		leaf := issue(t, root, &x509.Certificate{
			// Members know each other by their organisation.
			Subject: pkix.Name{CommonName: "member", Organization: []string{"shop"}}, DNSNames: []string{"*.peers"}, NotAfter: time.Now().Add(life),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		})
		key, err := x509.MarshalPKCS8PrivateKey(leaf.key)
		require.NoError(t, err)
		return base64.StdEncoding.EncodeToString(append(leaf.pem(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...))
	}
	values := map[string]string{
		"ROOT": base64.StdEncoding.EncodeToString(root.pem()), "FIRST": server(24 * time.Hour), "SECOND": server(48 * time.Hour),
		"DBA_PHRASE": "p" + rand.Text(), "SHOP_PHRASE": "p" + rand.Text(),
	}
	path := filepath.Join(dir, "profile.yaml")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(os.Expand(string(text), func(name string) string { return values[name] })), 0o600))
	return path
}

func saveStarter(t *testing.T, path string) {
	u := upstream{t: t, dir: t.TempDir()}
	u.asUser(".", []string{"CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath -buildvcs=false"},
		"go", "build", "-ldflags", "-s -w", "-o", u.path("starter"), "./testdata/plain/starter")
	var archive bytes.Buffer
	_, err := image.WriteOperatorArchive(t.Context(), u.path("starter"), &archive)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, archive.Bytes(), 0o600))
}

type issued struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// issue signs a certificate, with its own key if there is no parent.
func issue(t *testing.T, parent *issued, template *x509.Certificate) *issued {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template.NotBefore = time.Now().Add(-time.Hour)
	if parent == nil {
		parent = &issued{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Certificate, key.Public(), parent.key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &issued{certificate, key}
}

func (i *issued) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Raw})
}
