package subject

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestManifestsAsTheyCome(t *testing.T) {
	const a, b = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}`, `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}`
	for name, text := range map[string]string{
		"empty documents":         "---\n# Source: none\n---\n" + a + "\n---\n---\nnull\n---\n" + b + "\n...\n",
		"a stream of JSON":        "\ufeff" + a + "\r\n" + b,
		"an escape only JSON has": strings.Replace(a, "{", "{\n\t"+`"note": "\ud83e\uddea",`, 1) + b,
		"nested lists":            "apiVersion: v1\nkind: List\nitems:\n- " + a + "\n- {apiVersion: v1, kind: List, items: [" + b + "]}\n- {apiVersion: v1, kind: List, items: null}",
		"a typed list":            "{apiVersion: v1, kind: SecretList, metadata: {resourceVersion: '1'}, items: [{metadata: {name: a}}, {metadata: {name: b}}]}",
		"a text about Helm":       a + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {a: '{{ .Values.a }}'}}",
		"megabytes":               a + "\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: b}\nlines:\n" + strings.Repeat("- "+strings.Repeat("x", 1<<10)+"\n", 4<<10),
	} {
		objects, err := ParseManifests([]byte(text))
		require.NoError(t, err, name)
		var got []string
		for _, o := range objects {
			got = append(got, o.GetAPIVersion()+" "+o.GetKind()+" "+o.GetName())
		}
		require.Equal(t, []string{"v1 Secret a", "v1 Secret b"}, got, name)
	}

	objects, err := ParseManifests([]byte("{apiVersion: a/v1, kind: AllowList, metadata: {name: a}, items: [1]}"))
	require.NoError(t, err)
	require.Equal(t, []any{int64(1)}, objects[0].Object["items"], "a resource with a name is no List")
}

func TestManifestsThatCannotWork(t *testing.T) {
	for want, text := range map[string]string{
		"line 1: this looks like a Helm template":          "{{- if .Values.rbac }}\napiVersion: v1\nkind: ServiceAccount\n{{- end }}",
		"line 4: this looks like a Helm template":          "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {{ include \"name\" . }}",
		"the Pod a is a Helm template":                     "{apiVersion: v1, kind: Pod, metadata: {name: a}, image: '{{ .Values.image }}'}",
		"install.kustomize":                                "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}",
		"item 2 of the List: a Secret needs metadata.name": "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: List}, {apiVersion: v1, kind: Secret}]}",
		"the items of the List are not a list":             "{apiVersion: v1, kind: List, items: {a: b}}",
		`"kind" already defined`:                           "\n" + `{"apiVersion": "v1", "kind": "A", "kind": "B"}`,
		"needs an apiVersion and a kind":                   "Not Found",
	} {
		_, err := ParseManifests([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

func TestManifestFolders(t *testing.T) {
	dir := t.TempDir()
	write := func(name string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		return path
	}
	for _, name := range []string{"README.md", "kustomization.yaml", ".git/a.yaml", "._a.yaml"} {
		write(name)
	}
	_, err := ManifestFiles(dir)
	require.ErrorContains(t, err, "holds no manifest")

	want := []string{write("a.YAML"), write("crds/b.json"), write("d.yml")}
	files, err := ManifestFiles(dir)
	require.NoError(t, err)
	require.Equal(t, want, files)

	write("chart/Chart.yaml")
	_, err = ManifestFiles(dir)
	require.ErrorContains(t, err, "chart is a Helm chart")
}
