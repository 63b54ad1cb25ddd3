//go:build e2e

package qualify_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	basics := map[string]string{"renewal.ca-overlap": `the profile has no "rotate-ca"`}
	skipped := map[string]map[string]string{
		"standalone": basics,
		"cluster":    basics,
		"isolation":  {},
		"scaling":    {"scale.3-4": noScale, "scale.4-3": noScale, "scale.volumes-released": noScale},
		"chaos":      {"chaos.recovers": noScale, "chaos.votes-removed-first": noScale, "chaos.volumes-released": noScale},
	}
	const noImage, noCPU = `the profile has no "change-image"`, `the profile has no "change-cpu"`
	skipped["rolling"] = map[string]string{
		"engine.upgraded": noImage, "engine.compatibility-raised": noImage,
		"bad-image.contained": noImage, "bad-image.restart-survived": noImage, "bad-image.healed": noImage,
		"roll.applied": noCPU, "roll.resumed": noCPU, "roll.one-at-a-time": noCPU, "bad-request.contained": noCPU, "bad-request.healed": noCPU,
		"volumes.grown": `the profile has no "grow-volumes"`,
	}
	const noRetain = "nothing says that PVCs are kept"
	skipped["durability"] = map[string]string{
		"retain.shrink-keeps-claims": noRetain, "retain.grows-again": noRetain, "retain.delete-keeps-claims": noRetain, "retain.data-recovered": noRetain,
	}
	const noPassword, noShortLived = `the profile has no "change-password"`, `the profile has no "create-short-lived"`
	skipped["credentials"] = map[string]string{
		"password.new-accepted": noPassword, "password.old-refused": noPassword, "password.admin-changed": "logs in with a certificate",
		"certificates.renewed-unasked": noShortLived, "certificates.trust-kept": noShortLived,
	}
	out := t.TempDir()
	plain := newPlain(t)
	require.Zero(t, plain.start("profile.yaml", "run", "--out", out, "--parallel", "2").exitCode())
	v := intact(t, filepath.Join(out, "latest"))
	suite, err := scenarios.Suite(2)
	require.NoError(t, err)
	suite, err = scenarios.WithSizes(suite, []int{3, 4, 3})
	require.NoError(t, err)
	suite = slices.DeleteFunc(suite, func(s scenarios.Scenario) bool { return s.NeedsPrevious })
	require.Len(t, v.Scenarios, len(suite))
	plain.assertNoSecretIn(out)

	for _, declared := range suite {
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

// TestAVariantOfTheSecondProfile covers the fields that profile.yaml leaves out, and a declaration.
func TestAVariantOfTheSecondProfile(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	require.Zero(t, newPlain(t).start("relaxed.yaml", "run", "standalone", "--out", out).exitCode())
	v := intact(t, filepath.Join(out, "latest"))
	assert.Equal(t, evidence.Pass, checkOf(t, v.Scenarios[0], "monitoring.live").Verdict)
	plaintext := checkOf(t, v.Scenarios[0], "tls.plaintext-refused")
	assert.Equal(t, evidence.Pass, plaintext.Verdict)
	assert.Contains(t, plaintext.Observed, "requires authentication")
	for id, observed := range map[string]string{
		"secrets.not-exposed": "none of", "operator.at-rest": "none of 1 member restarted", "delete.nothing-left": "retained: PersistentVolumeClaim",
	} {
		c := checkOf(t, v.Scenarios[0], id)
		assert.Equal(t, evidence.Pass, c.Verdict, "%s: %s", id, c.Observed)
		assert.Contains(t, c.Observed, observed)
	}
	report, err := os.ReadFile(filepath.Join(out, "latest", evidence.ReportMarkdown))
	require.NoError(t, err)
	assert.Contains(t, string(report), "The till cannot speak TLS.")
}

// TestScalingWithMembersFoundByOwner is the only scaling in which nobody knows beforehand which pods will go.
func TestScalingWithMembersFoundByOwner(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	require.Zero(t, start(t, assay(t), "run", "scaling", "--suite", "1", "--subject", "testdata/owned.yaml", "--sizes", "5,3,5", "--out", out, "--lab", sharedLab(t)).exitCode())
	scaling := intact(t, filepath.Join(out, "latest")).Scenarios[0]
	assert.Contains(t, checkOf(t, scaling, "scale.5-3").Observed, "db-3, db-4 had no vote")
	assert.Contains(t, checkOf(t, scaling, "scale.3-5").Observed, "5 voting members")
	assert.Contains(t, checkOf(t, scaling, "scale.volumes-released").Observed, "2 PVCs of removed members are gone, and 3 others")
}

// plain is a copy of testdata/plain, with an image, and values for its variables.
type plain struct {
	t         *testing.T
	dir       string
	variables map[string]string
}

func newPlain(t *testing.T) plain {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/plain")))
	saveStarter(t, "./testdata/plain/starter", filepath.Join(dir, "starter.tar"))

	// Members know each other by their organisation.
	pair := func(parent *issued, name, organisation string, life time.Duration) string {
		return issue(t, parent, &x509.Certificate{
			Subject: pkix.Name{CommonName: name, Organization: []string{organisation}}, DNSNames: []string{"*.peers"}, NotAfter: time.Now().Add(life),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		}).withKey(t)
	}
	const day = 24 * time.Hour
	root, metricsRoot := authority(t, "shop root"), authority(t, "metrics root")
	return plain{t, dir, map[string]string{
		"root": string(root.pem()), "metricsRoot": string(metricsRoot.pem()),
		"first": pair(root, "member", "shop", day), "second": pair(root, "member", "shop", 2*day),
		"client": pair(root, "anyone", "clients", day), "dba": pair(root, "dba", "clients", day), "metrics": pair(metricsRoot, "metrics", "shop", day),
		"rootPhrase": rand.Text(), "shopPhrase": rand.Text(), "metricsPhrase": rand.Text(),
	}}
}

// flags are those that every command on the subject needs.
func (p plain) flags() []string {
	flags := []string{"--lab", sharedLab(p.t)}
	for name, value := range p.variables {
		flags = append(flags, "--set", name+"="+value)
	}
	return flags
}

func (p plain) start(profile string, args ...string) *process {
	return start(p.t, assay(p.t), slices.Concat(args, p.flags(), []string{"--subject", filepath.Join(p.dir, profile)})...)
}

func (p plain) assertNoSecretIn(dir string) {
	_, key, _ := strings.Cut(p.variables["dba"], "PRIVATE KEY-----\n")
	require.NoError(p.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, secret := range []string{p.variables["rootPhrase"], p.variables["shopPhrase"], p.variables["metricsPhrase"], key[64+1 : 64+41]} {
			assert.False(p.t, bytes.Contains(content, []byte(secret)), "%s holds %s", path, secret)
		}
		return err
	}))
}

func saveStarter(t *testing.T, pkg, path string) {
	u := upstream{t: t, dir: t.TempDir()}
	u.asUser(".", []string{"CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-trimpath -buildvcs=false"},
		"go", "build", "-ldflags", "-s -w", "-o", u.path("starter"), pkg)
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

func (i *issued) withKey(t *testing.T) string {
	key, err := x509.MarshalPKCS8PrivateKey(i.key)
	require.NoError(t, err)
	return string(append(i.pem(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...))
}

func authority(t *testing.T, name string) *issued {
	return issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(72 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}
