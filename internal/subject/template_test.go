package subject

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATemplateThatWouldNotEndIsStopped(t *testing.T) {
	const forever = "{{ range 100000000000 }}"
	for text, want := range map[string]error{
		forever + "{{ end }}":               errTooSlow,
		forever + "{{ continue }}{{ end }}": errTooSlow,
		strings.Repeat("{{ range 100 }}", 9) + strings.Repeat("{{ end }}", 9):                                                                                        errTooSlow,
		"{{ with 0 }}{{ else }}{{ if 1 }}" + forever + "{{ end }}{{ end }}{{ end }}":                                                                                 errTooSlow,
		forever + "{{ $a := and" + strings.Repeat(" 1", 50_000) + " }}{{ end }}":                                                                                     errTooSlow,
		`{{ define "a" }}{{ with . }}{{ template "a" slice . 1 }}{{ template "a" slice . 1 }}{{ end }}{{ end }}{{ template "a" "` + strings.Repeat("x", 60) + `" }}`: errTooSlow,
		`{{ $a := "x" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}`:                                                                                               errTooLong,
		`{{ $a := "x" }}{{ range 99 }}{{ $a = printf "%s%[1]s" $a }}{{ end }}`:                                                                                       errTooLong,
		`{{ $a := "x" }}{{ range 99 }}{{ $a = quote $a }}{{ end }}`:                                                                                                  errTooLong,
		`{{ $a := "<" }}{{ range 99 }}{{ $a = js $a }}{{ end }}`:                                                                                                     errTooLong,
		`{{ $a := printf "` + strings.Repeat("%999999[1]d", 50_000) + `" 1 }}`:                                                                                       errTooLong,
	} {
		_, err := new(Subject).Render(Template(text), Values{})
		require.ErrorIs(t, err, want, "%.80s", text)
	}
	s := &Subject{Profile: Profile{Database: Database{Resource: `{{ template "resource" . }}`}}}
	_, err := s.Render(s.Database.Resource, Values{})
	require.ErrorContains(t, err, "depth")
}

func TestTheLimitsChangeNoOutput(t *testing.T) {
	text, err := new(Subject).Render(`{{ range $i := .Members }}{{ if eq $i 2 }}{{ break }}{{ end }} {{- printf "%02d," $i }}{{ end }}{{ print 1 2 "a" }}{{ urlquery "a b" }}`, Values{Members: 5})
	require.NoError(t, err)
	require.Equal(t, "00,01,1 2aa+b", text)
}
