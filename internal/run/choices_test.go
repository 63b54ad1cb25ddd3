package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/subject"
)

const variant = `extends: builtin:operator
declares: {tls-optional: the manual}
variables: {tag: v1, login: the-default-login, pin: "000000", part: the-default-part, plain: the-default-plain, members: "3"}
operations:
  delete:
    apply: |
      {apiVersion: v1, kind: Secret, metadata: {name: users},
       stringData: {password: "{{.Vars.login}}", pwd: "{{.Vars.pin}}", token: "3-{{.Vars.part}}", ROOT: "{{.Vars.plain}}"}}
    done: "true"
`

func recorded(t *testing.T, o Options, set ...string) (run evidence.Run) {
	path := filepath.Join(t.TempDir(), "profile.yaml")
	require.NoError(t, os.WriteFile(path, []byte(variant), 0o644))
	var err error
	o.Subject, err = subject.Load(path, set...)
	require.NoError(t, err)
	o.recordChoices(&run)
	return run
}

func TestARunRecordsItsChoicesWithoutSecrets(t *testing.T) {
	run := recorded(t, Options{Suite: 2, Sizes: []int{3, 5, 3}}, "tag=version-two", "login=correct horse", "pin=123456", "part=battery staple", "plain=open sesame")
	assert.Equal(t, 2, run.Suite)
	assert.Equal(t, []int{3, 5, 3}, run.Sizes)
	assert.Subset(t, run.Variables, []evidence.Variable{
		{Name: "login", Value: "[REDACTED]", Set: true}, {Name: "members", Value: "3"}, {Name: "part", Value: "[REDACTED]", Set: true},
		{Name: "pin", Value: "[REDACTED]", Set: true}, {Name: "plain", Value: "[REDACTED]", Set: true}, {Name: "tag", Value: "version-two", Set: true},
	})
	require.Len(t, run.Declarations, 1)
	assert.Equal(t, evidence.Declaration{Name: "tls-optional", Means: run.Declarations[0].Means, Reason: "the manual", Checks: []string{"tls.plaintext-refused"}}, run.Declarations[0])
	assert.Contains(t, run.Declarations[0].Means, "without TLS")
}

func TestSizesAndVariablesFromFlagsChangeTheProfilesHash(t *testing.T) {
	hashes := map[string]bool{}
	for _, run := range []evidence.Run{
		recorded(t, Options{}), recorded(t, Options{Sizes: []int{3, 5, 3}}), recorded(t, Options{Sizes: []int{3, 4, 3}}),
		recorded(t, Options{}, "tag=v2"), recorded(t, Options{}, "tag=v3"), recorded(t, Options{}, "tag=v2", "members=5"),
	} {
		assert.NotContains(t, hashes, run.Profile.SHA256)
		hashes[run.Profile.SHA256] = true
	}
	assert.Contains(t, hashes, recorded(t, Options{Suite: 2}, "members=5", "tag=v2").Profile.SHA256, "neither the order nor the suite counts")
}

func TestARunDoesNotWarnOfAReplacedImage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profile.yaml")
	require.NoError(t, os.WriteFile(path, []byte("extends: builtin:operator\nimages: {operator: a.tar, tools: b.tar}"), 0o644))
	s, err := subject.Load(path)
	require.NoError(t, err)
	for _, replacement := range []string{"", "c.tar"} {
		var said strings.Builder
		Options{Subject: s, OperatorImage: replacement}.warn(&said)
		require.Contains(t, said.String(), "images.tools: there is no file")
		require.Equal(t, replacement == "", strings.Contains(said.String(), "images.operator"))
	}
}
