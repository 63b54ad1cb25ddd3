package gate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/version"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/internal/testkit/schematest"
)

//go:generate go test -run TestSchemaIsCurrent . -update

const (
	head    = "apiVersion: assay.internal/v1alpha1\nkind: Policy\n"
	example = "../../../fixtures/policies/release.yaml"
)

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func written(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestSchemaIsCurrent(t *testing.T) {
	schematest.Current[Policy](t, "../../../fixtures/policies/policy.schema.json", "Assay release policy", read(t, example))
}

func TestTheExampleLoadsBesideAKey(t *testing.T) {
	_, public := et.Keys(t)
	p, err := LoadPolicy(written(t, filepath.Dir(public), "release.yaml", string(read(t, example))))
	require.NoError(t, err)
	assert.True(t, p.RequiresSignature())
	assert.Equal(t, catalog.NewestSuite, *p.Suite)
	assert.Equal(t, version.Number, p.Pins.HarnessVersion)
}

func TestBadPoliciesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "the file is empty",
		"kind: Policy\n":                      "this release reads",
		head + "key: [a.pub]":                 `line 3: unknown key "key"; did you mean "keys"?`,
		head + "keys:\n":                      "line 3: keys is empty",
		head + "keys: []":                     "line 3: keys is empty",
		head + "keys:\n  -\n":                 "an item of keys is empty",
		head + "keys: [gone.pub]":             "gone.pub: no such file",
		head + "scenarios: []":                "scenarios is empty",
		head + "pins: {profile: ''}":          "profile is empty",
		head + "pins: {profile: abc}":         "pins.profile",
		head + "pins: {provenance: {}}":       "provenance is empty",
		head + "limits: {maxAge: 3d}":         "such as 72h",
		head + "limits: {maxAge: 0}":          "positive duration",
		head + "limits: {minScratch: '1,5G'}": "such as 16Gi",
		head + "limits: {platform: amd64}":    "such as linux/amd64",
		head + "limits: {minNodes: 2.5}":      "line 3",
		head + "suite: 0":                     "there is no suite 0",
		head + "suite: 99":                    "there is no suite 99",
		head + "pins: {sizes: [3, 5]}":        "pins.sizes",
		head + "refuseDeclarations: [tls]":    `no declaration "tls"`,
		head + "refuseDeclarations: []":       "refuseDeclarations is empty",
		head + "limits: {minNodes: 0}":        "give 1 or more",

		head + "pins: {provenance: {commit: c12b69e}}":             "not a full commit id",
		head + "limits: {maxFailedAttempts: ~}":                    "maxFailedAttempts is empty",
		head + "limits: {maxFailedAttempts: -1}":                   "give 0 or more",
		head + "limits: {minNodes: 1}\nlimits: {minNodes: 2}":      "already defined",
		head + "---\nkeys: [a.pub]":                                "a second document",
		head + "checks: [{scenario: a}]":                           "needs a scenario and a check",
		head + "waivers: [{scenario: a, check: b}]":                "and a reason",
		head + "waivers: [{scenario: a, check: b, reason: ' '}]":   "reason is empty",
		head + "waivers: [{scenario: a, check: 'b.*', reason: c}]": "name each check",
	} {
		_, err := LoadPolicy(written(t, t.TempDir(), "policy.yaml", text))
		assert.ErrorContains(t, err, want, text)
	}
}
