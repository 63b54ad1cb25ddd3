package subject

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const withVariables = `
extends: builtin:operator
variables: {version: 8.10, tls: true, day: 2026-01-02, code: 007, note: ""}
images: {database: "mongo:{{ .Vars.version }}"}
`

func TestVariablesAreText(t *testing.T) {
	inFolder(t, map[string]string{"p.yaml": withVariables})
	s, err := Load("p.yaml")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"version": "8.10", "tls": "true", "day": "2026-01-02", "code": "007", "note": ""}, s.Variables)
	require.Equal(t, "mongo:8.10", s.Images[RoleDatabase])
	require.Empty(t, s.Set)

	for _, note := range []string{"", "yes", "1e3", "null", "a=b,c", "a: b # c", "{{ .Name }}", "two\n---\nlines", `"\'`, "é\u2028\x7f\x1b😀"} {
		s, err = Load("p.yaml", "version=7", "note="+note)
		require.NoError(t, err)
		require.Equal(t, []string{"note=" + note, "version=7"}, s.Set)
		require.Equal(t, "mongo:7", s.Images[RoleDatabase])
		objects, err := s.Objects("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {note: {{ quote .Vars.note }}, size: {{ .Members | quote }}}", Values{Members: 3})
		require.NoError(t, err)
		require.Equal(t, map[string]any{"note": note, "size": "3"}, objects[0].Object["data"])
	}
}

func TestBadVariables(t *testing.T) {
	const value = "never-shown"
	for want, c := range map[string]struct {
		profile string
		set     []string
	}{
		`--set "versio": the profile has no such variable; did you mean "version"?`: {withVariables, []string{"versio=" + value}},
		`--set "a": the profile has no variables`:                                   {"extends: builtin:operator", []string{"a=" + value}},
		"--set: write NAME=VALUE":                                                   {withVariables, []string{value}},
		`--set "note": it is given twice`:                                           {withVariables, []string{"note=a", "note=" + value}},
		`--set "note": the value is not UTF-8`:                                      {withVariables, []string{"note=\xff"}},
		`"tls-mode" is no name for a variable`:                                      {"extends: builtin:operator\nvariables: {tls-mode: a}", nil},
		"line 2: a value of type seq does not fit":                                  {"extends: builtin:operator\nvariables: {a: [1]}", nil},
		`no entry for key "gone"`:                                                   {withVariables + "database: {name: '{{ .Vars.gone }}'}", nil},
		"images.tools (p.yaml, line 3): ":                                           {"extends: builtin:operator\nvariables: {a: b}\nimages: {tools: '{{ .Name }}'}", nil},
	} {
		inFolder(t, map[string]string{"p.yaml": c.profile})
		_, err := Load("p.yaml", c.set...)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), value)
	}
}

func TestWithoutVariablesAnImageIsNoTemplate(t *testing.T) {
	s, err := load(t, edited(t, "builtin:mongod", "./{{ odd.tar"))
	require.NoError(t, err)
	require.Equal(t, "./{{ odd.tar", s.Images[RoleDatabase])
}
