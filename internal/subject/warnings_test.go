package subject

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func warningsOf(t *testing.T, path string) (lines []string) {
	s, err := Load(path)
	require.NoError(t, err)
	for _, w := range s.Warnings() {
		lines = append(lines, w.String())
	}
	return lines
}

func TestTheBuiltinProfileHasNoWarning(t *testing.T) {
	require.Empty(t, warningsOf(t, ""))
}

func TestAllTyposAreNamedAtOnce(t *testing.T) {
	profile := edited(t, "kind: MongoDB\n", "kind: MongoDb\n")
	profile = strings.Replace(profile, "  members: {{", "  memebrs: {{", 1)
	profile = strings.Replace(profile, `done: self.status.phase ==`, `done: self.stauts.phase ==`, 1)
	inFolder(t, map[string]string{"p.yaml": profile})
	all := strings.Join(warningsOf(t, "p.yaml"), "\n")
	for _, want := range []string{
		`database.resource: unknown kind "MongoDb" in "db.assay.internal/v1alpha1"; did you mean "MongoDB"?`,
		`database.resource: MongoDB has no field "spec.memebrs"; did you mean "members"?`,
		`operations.create.apply: "spec.members" of MongoDB is required`,
		`operations.backup.done: MongoDBBackup has no field "self.stauts"; did you mean "status"?`,
	} {
		require.Contains(t, all, want)
	}
	require.Equal(t, 1, strings.Count(all, "memebrs"), "the operations that include the resource do not repeat it")
}

func TestWarnings(t *testing.T) {
	const inAWorkload = `operations: {grow: {done: "true", patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {size: {{ .Params.to }} }}"}}
workloads: [{name: w, steps: [{operation: create}, {operation: grow, params: {to: "2"}}]}]`
	patch := func(spec string) string {
		return "operations: {scale: {patch: '{apiVersion: db.assay.internal/v1alpha1, kind: MongoDB, metadata: {name: a}, spec: { " + spec + " }}'}}"
	}
	for changes, want := range map[string]string{
		patch(""): "",
		patch("{{ if .DeleteVolumes }}a: 1{{ end }}"):                                                 `operations.scale.patch: MongoDB has no field "spec.a"`,
		patch("{{ if .DeleteBackups }}a: 1{{ end }}"):                                                 `"spec.a"`,
		patch("{{ if not .Store.Name }}a: 1{{ end }}"):                                                `"spec.a"`,
		patch("{{ if eq .Members 7 }}a: 1{{ end }}"):                                                  `"spec.a"`,
		patch("{{ if eq .Members 7 }}a: 1{{ end }}") + "\nsizes: [3, 5, 3]":                           "",
		patch("{{ if .DeleteVolumes }}[{{ end }}"):                                                    "operations.scale.patch: with .Members 1, .DeleteVolumes true",
		"operations: {renew: {refused: {other: has(self.status.faild)}}}":                             `operations.renew.refused.other: MongoDB has no field "self.status.faild"`,
		"operations: {renew: {done: has(s.dta), with: {s: {apiVersion: v1, kind: Secret, name: a}}}}": `operations.renew.done: Secret has no field "s.dta"; did you mean "data"?`,
		"operations: {renew: {with: {s: {apiVersion: v1, kind: Secrt, name: a}}}}":                    `operations.renew.with.s: unknown kind "Secrt"`,
		inAWorkload: `operations.grow.patch: "data.size" of ConfigMap must be text`,

		"images: {tools: builtin:mongotool}": `images.tools: there is no "builtin:mongotool"; did you mean "builtin:mongotools"?`,
		"images: {tools: gone.tar}":          `there is no file or folder "sub/gone.tar"`,
		"images: {tools: images/gone}":       "a run would ask Docker Hub",
		"images: {tools: plain}":             `the folder "sub/plain" is no OCI layout`,
		"images: {tools: layout, a: here.tar, b: 'mongo:8', c: example.test/a, d: localhost/a}": "",
		"images: {database: gone.tar}\nstandIns: true":                                          "",

		"variables: {tls: false}\ndatabase: {name: '{{ if .Vars.tls }}a{{ end }}'}":             `variables.tls: a value is text, and {{ if .Vars.tls }} takes any text as true`,
		"variables: {tls: True}\ndatabase: {name: 'a{{ if eq .Vars.tls \"true\" }}a{{ end }}'}": `compares it with "true", from which it differs only in letter case`,
		"variables: {tls: true}\ndatabase: {name: 'a{{ if eq .Vars.tls \"true\" }}a{{ end }}'}": "",
		"variables: {tls: ''}\ndatabase: {name: '{{ if .Vars.tls }}a{{ end }}'}":                "",
	} {
		inFolder(t, map[string]string{"sub/p.yaml": "extends: builtin:operator\n" + changes, "sub/here.tar": "", "sub/layout/index.json": "", "sub/plain/a": ""})
		got := warningsOf(t, "sub/p.yaml")
		if want == "" {
			require.Empty(t, got, changes)
			continue
		}
		require.Len(t, got, 1, changes)
		require.Contains(t, got[0], want)
		require.Contains(t, got[0], "sub/p.yaml: line 2: ")
	}
}
