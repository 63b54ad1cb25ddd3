package subject

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/fixtures"
)

func load(t *testing.T, profile string) (*Subject, error) {
	path := filepath.Join(t.TempDir(), "profile.yaml")
	require.NoError(t, os.WriteFile(path, []byte(profile), 0o600))
	return Load(path)
}

func edited(t *testing.T, old, replacement string) string {
	require.Contains(t, string(fixtures.BuiltinProfile), old)
	return strings.Replace(string(fixtures.BuiltinProfile), old, replacement, 1)
}

func TestProfilesAsPeopleSaveThem(t *testing.T) {
	want, err := Load("")
	require.NoError(t, err)
	clean := string(fixtures.BuiltinProfile)
	for name, profile := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"empty documents": "---\n---\n" + clean + "---\n# the end\n",
	} {
		got, err := load(t, profile)
		require.NoError(t, err, name)
		require.Equal(t, want.Profile, got.Profile, name)
	}
}

func TestAPipeIsReadOnce(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	_, err = w.Write(fixtures.BuiltinProfile)
	require.NoError(t, errors.Join(err, w.Close()))
	s, err := Load(fmt.Sprint("/dev/fd/", r.Fd()))
	require.NoError(t, err)
	again, err := s.Files[0].Current()
	require.NoError(t, err)
	require.Equal(t, fixtures.BuiltinProfile, again)
}

func TestBadProfilesNameTheirFault(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for want, profile := range map[string]string{
		"the file is empty": "# nothing\n",
		`line \d+: unknown key "podSecurty"; did you mean "podSecurity"`: edited(t, "podSecurity:", "podSecurty:"),
		`line \d+: mapping key "name" already defined`:                   edited(t, "name: assay-operator", "name: a\nname: b"),
		`line \d+: a value of type str .maybe. does not fit`:             edited(t, "namespaced: true", "namespaced: maybe"),
		`a second document`:                                        string(fixtures.BuiltinProfile) + "---\nname: b\n",
		`this release reads assay.internal/v1alpha1`:               edited(t, "kind: Subject", "kind: Policy"),
		`install.manifests: gone.yaml: .*no such file`:             edited(t, "[builtin:operator]", "[gone.yaml]"),
		`no Deployment "other"`:                                    edited(t, "deployment: assay-operator", "deployment: other"),
		`has no container "other"`:                                 edited(t, "container: operator", "container: other"),
		`operations.renw: unknown operation; did you mean "renew"`: edited(t, "  renew:", "  renw:"),
		`database.pod: .*Ordnal`:                                   edited(t, "{{ .Ordinal }}", "{{ .Ordnal }}"),
		`operations.delete.done: .*Syntax error`:                   edited(t, "self == null", "self == = null"),
		`operations.delete.done: the expression gives int`:         edited(t, "self == null", "1 + 1"),
		`operations.scale.timeout: write a positive duration`:      edited(t, "idleTimeout: 30s", "timeout: 75"),
		`operations.scale.idleTimeout: write a positive duration`:  edited(t, "idleTimeout: 30s", "idleTimeout: 0s"),
		`(?s)name: is required.*podSecurity`:                       strings.Replace(edited(t, "name: assay-operator", "name:"), ": restricted", ": strict", 1),
		`database.host: is required`:                               edited(t, "  host:", "  # host:"),
		`images.database: is required, unless standIns`:            edited(t, "  database: builtin", "  # database: builtin"),
		`install.args\[0\]: .*Nmespace`:                            edited(t, "namespaced: true", "args: ['{{ .Nmespace }}']"),
		`install.namespace: "A_b" is no name`:                      edited(t, "namespaced: true", "namespace: A_b"),
		`install.servingSecrets: "A_b" is no name`:                 edited(t, "namespaced: true", "servingSecrets: [A_b]"),
		`line \d+ is indented with a tab`:                          edited(t, "  operator: builtin", "\toperator: builtin"),
		`line \d+ has a no-break space`:                            edited(t, "kind: Subject", "kind:\u00a0Subject"),
		`line 1 is a Markdown fence`:                               "```yaml\n" + string(fixtures.BuiltinProfile),
		`aliases repeat`:                                           bomb,
		`larger than the limit of 1 MiB`:                           strings.Repeat("#\n", 1<<20),
	} {
		_, err := load(t, profile)
		require.ErrorContains(t, err, "profile.yaml", want)
		require.Regexp(t, want, err.Error())
	}
}

func TestManifests(t *testing.T) {
	objects, err := ParseManifests([]byte(`
---
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: b, annotations: {day: 2026-01-02, quoted: "yes"}}, immutable: yes}
`))
	require.NoError(t, err)
	require.Len(t, objects, 2)
	require.Equal(t, map[string]string{"day": "2026-01-02", "quoted": "yes"}, objects[1].GetAnnotations())
	require.Equal(t, true, objects[1].Object["immutable"])

	for want, text := range map[string]string{
		"line 2: the document needs an apiVersion and a kind": "\nname: a",
		"a Secret needs metadata.name":                        "{apiVersion: v1, kind: Secret}",
		`line 3: mapping key "kind" already defined`:          "apiVersion: v1\nkind: A\nkind: B",
	} {
		_, err := ParseManifests([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

func TestAnOutOfDateStatusIsNotDone(t *testing.T) {
	s, err := Load("")
	require.NoError(t, err)
	done, err := s.Operations["scale"].Condition()
	require.NoError(t, err)
	holds := func(status string) bool {
		objects, err := ParseManifests([]byte("{apiVersion: a/v1, kind: A, metadata: {name: a, generation: 2}" + status + "}"))
		require.NoError(t, err)
		holds, _ := done.HoldsAmong(map[string]*unstructured.Unstructured{"self": objects[0]}, Size{Members: 1})
		return holds
	}
	require.True(t, holds(`, status: {observedGeneration: 2, conditions: [{type: Ready, status: "True"}]}`))
	require.False(t, holds(`, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}]}`))
	require.False(t, holds(`, status: {observedGeneration: 2, conditions: [{type: Ready, status: "False"}]}`))
	require.False(t, holds(""))

	gone, err := s.Operations["delete"].Condition()
	require.NoError(t, err)
	for want, object := range map[bool]*unstructured.Unstructured{true: nil, false: {Object: map[string]any{"kind": "A"}}} {
		got, err := gone.HoldsAmong(map[string]*unstructured.Unstructured{"self": object}, Size{Members: 1})
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
