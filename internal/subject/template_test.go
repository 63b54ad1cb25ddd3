package subject

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATemplateThatWouldNotEndIsStopped(t *testing.T) {
	const forever = "{{ range 100000000000 }}"
	doubling := `{{ define "0" }}{{ end }}`
	for i := range 40 {
		doubling += fmt.Sprintf(`{{ define "%d" }}{{ template "%d" }}{{ template "%[2]d" }}{{ end }}`, i+1, i)
	}
	for text, want := range map[string]error{
		forever + "{{ end }}":               errTooSlow,
		forever + "{{ continue }}{{ end }}": errTooSlow,
		strings.Repeat("{{ range 100 }}", 9) + strings.Repeat("{{ end }}", 9):                                                                                        errTooSlow,
		"{{ with 0 }}{{ else }}{{ if 1 }}" + forever + "{{ end }}{{ end }}{{ end }}":                                                                                 errTooSlow,
		forever + "{{ $a := and" + strings.Repeat(" 1", 50_000) + " }}{{ end }}":                                                                                     errTooSlow,
		`{{ define "a" }}{{ with . }}{{ template "a" slice . 1 }}{{ template "a" slice . 1 }}{{ end }}{{ end }}{{ template "a" "` + strings.Repeat("x", 60) + `" }}`: errTooDeep,
		`{{ define "a" }}{{ range 1 }}{{ template "a" }}{{ end }}{{ end }}{{ template "a" }}`:                                                                        errTooDeep,
		strings.Repeat("{{ range 1 }}", 300) + strings.Repeat("{{ end }}", 300):                                                                                      errTooDeep,
		doubling + `{{ template "40" }}`: errTooSlow,
		`{{ $a := printf "%999999d" 1 }}{{ $b := print $a }}{{ range 50000 }}{{ if eq $a $b }}{{ end }}{{ end }}`: errTooSlow,
		"{{ $a := 1 }}" + strings.Repeat("{{ $b := 1 }}", 5000) + "{{ range 100000 }}{{ $a }}{{ end }}":           errTooSlow,
		"{{ range 99999 }}" + strings.Repeat("x", 1000) + "{{ end }}":                                             errTooLong,
		"{{ $a := print" + strings.Repeat(" .", 200) + " }}":                                                      errTooLong,
		`{{ $a := printf "%999999v" . }}`:                                                                         errTooLong,
		`{{ $a := "x" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}`:                                            errTooLong,
		`{{ $a := "x" }}{{ range 99 }}{{ $a = printf "%s%[1]s" $a }}{{ end }}`:                                    errTooLong,
		`{{ $a := "x" }}{{ range 99 }}{{ $a = quote $a }}{{ end }}`:                                               errTooLong,
		`{{ $a := "<" }}{{ range 99 }}{{ $a = js $a }}{{ end }}`:                                                  errTooLong,
		`{{ $a := printf "` + strings.Repeat("%999999[1]d", 5000) + `" 1 }}`:                                      errTooLong,
	} {
		_, err := new(Subject).Render(Template(text), Values{Name: strings.Repeat("n", 100_000)})
		require.ErrorIs(t, err, want, "%.80s", text)
	}
	s := &Subject{Profile: Profile{Database: Database{Resource: `{{ template "resource" . }}`}}}
	_, err := s.Render(s.Database.Resource, Values{})
	require.ErrorIs(t, err, errTooDeep)
}

func TestTheLimitsChangeNoOutput(t *testing.T) {
	text, err := new(Subject).Render(`{{ range $i := .Members }}{{ if eq $i 2 }}{{ break }}{{ end }} {{- printf "%02d," $i }}{{ end }}{{ print 1 2 "a" }}{{ urlquery "a b" }}`, Values{Members: 5})
	require.NoError(t, err)
	require.Equal(t, "00,01,1 2aa+b", text)

	bundle := strings.Repeat("c", 100_000)
	text, err = new(Subject).Render(Template(`{{ range 1000 }}{{ "\x00" }}{{ end }}{{ quote "`+bundle+`" }}{{ .Vars.ca }}`), Values{Vars: map[string]string{"ca": bundle}})
	require.NoError(t, err)
	require.Equal(t, strings.Repeat("\x00", 1000)+`"`+bundle+`"`+bundle, text)
}

func TestAProfileWithALongRangeIsRefusedAtItsPlace(t *testing.T) {
	_, err := load(t, edited(t, "members: {{ .Members }}", "members: {{ .Members }}{{ range 100000000000 }}{{ end }}"))
	require.ErrorContains(t, err, "database.resource: "+errTooSlow.Error())
}

func TestTheTemplatesOfAProfileShareALimit(t *testing.T) {
	const long = `{{ $a := printf \"%999999d\" 1 }}{{ range 15 }}{{ $a }}{{ end }}`
	const head = "extends: builtin:operator\n"
	s, err := load(t, head+`install: {args: ["`+long+`"]}`)
	require.NoError(t, err)
	for range 6 {
		_, err := s.Render(s.Install.Args[0], Values{})
		require.NoError(t, err, "a run renders as often as it needs to")
	}

	_, err = load(t, head+"install: {args: ["+strings.Repeat(`"`+long+`", `, 5000)+"]}")
	require.ErrorContains(t, err, errOverBudget.Error())

	// To pass over these branches would leave their passwords in the evidence.
	unused := strings.Repeat("{{ if false }}{{ range 100000000000 }}"+strings.Repeat("x", 1000)+"{{ end }}{{ end }}", 10)
	_, err = load(t, head+`operations: {mine: {done: "true", apply: "{apiVersion: v1, kind: Secret, metadata: {name: a}}`+unused+`"}}`)
	require.ErrorContains(t, err, errOverBudget.Error())
}
