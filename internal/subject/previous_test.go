package subject

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/operator/deploy"
)

func TestThePreviousRelease(t *testing.T) {
	inFolder(t, map[string]string{
		"release/old/crds.yaml":    strings.Replace(string(deploy.CRDs()), "served: true", "served: true\n    deprecated: true", 1),
		"release/old/install.yaml": string(deploy.Install()),
		"release/old.tar":          "",
		"release/profile.yaml": `
extends: builtin:operator
variables: {version: new, last: old}
previous:
  images: {operator: "{{ .Vars.last }}.tar", tools: "registry.example/tools:1"}
  manifests: [old]
  variables: {version: "{{ .Vars.last }}"}
`,
	})
	s, err := Load("release/profile.yaml")
	require.NoError(t, err)
	assert.True(t, s.HasPrevious())
	assert.Equal(t, []string{"profile.yaml", "extends/01.yaml", "manifests/01.yaml", "previous/01.yaml", "previous/02.yaml"}, fileNames(s))
	assert.Equal(t, map[string]string{"previous.operator": "release/old.tar", "previous.tools": "registry.example/tools:1"}, s.PreviousSources())
	assert.Len(t, s.PreviousCRDs(), 1)
	assert.Equal(t, "old", s.PreviousRelease().Variables["version"])
	assert.Equal(t, "new", s.Variables["version"])

	s, err = Load("")
	require.NoError(t, err)
	assert.False(t, s.HasPrevious())
	s.SetPreviousImage("given.tar")
	assert.Equal(t, map[string]string{"previous.operator": "given.tar"}, s.PreviousSources())
	assert.Empty(t, s.PreviousCRDs())
}

func TestFaultsInThePreviousRelease(t *testing.T) {
	for text, want := range map[string]string{
		"previous: {manifests: [crds.yaml]}":                      `the manifests have no Deployment "assay-operator"`,
		"previous: {manifests: [none.yaml]}":                      "previous.manifests",
		"previous: {images: {operater: a.tar}}":                   `did you mean "operator"?`,
		"previous: {variables: {version: 1}}":                     "the profile has none of that name",
		"images: {previous.operator: a.tar}":                      "under previous.images",
		"variables: {a: b}\nprevious: {variables: {a: '{{.X}}'}}": "previous.variables.a",
	} {
		inFolder(t, map[string]string{"crds.yaml": string(deploy.CRDs()), "profile.yaml": "extends: builtin:operator\n" + text})
		_, err := Load("profile.yaml")
		assert.ErrorContains(t, err, want, text)
	}
}
