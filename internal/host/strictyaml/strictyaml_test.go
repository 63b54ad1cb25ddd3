package strictyaml

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kyaml "sigs.k8s.io/yaml"

	"github.com/assay/assay/operator/deploy"
)

type member struct {
	Name  string `yaml:"name" json:"name"`
	Votes int    `yaml:"votes" json:"votes"`
}

type header struct {
	Kind string `yaml:"kind" json:"kind"`
}

type document struct {
	header  `yaml:",inline"`
	Script  string            `yaml:"script" json:"script"`
	Members []member          `yaml:"members" json:"members"`
	Labels  map[string]string `yaml:"labels" json:"labels"`
}

const clean = `kind: Set
script: |
  a/b
  é 😀
members:
  - {name: a, votes: 1}
  - {name: b, votes: 1}
`

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := document{header: header{"Set"}, Script: "a/b\né 😀\n", Members: []member{{"a", 1}, {"b", 1}}}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	asJSON := "{\n\t\"kind\"\n\t: \"Set\",\n\t" + `"script":"a\/b\n\u00e9 \ud83d\ude00\n","members":[{"name":"a","votes":1},{"name":"b","votes":1}]}`
	for name, text := range map[string]string{
		"clean":                   clean,
		"CRLF":                    windows,
		"CR":                      strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark":         byteOrderMark + windows,
		"joined files":            byteOrderMark + "# a header\n" + byteOrderMark + clean,
		"UTF-16":                  inUTF16(binary.LittleEndian, byteOrderMark+windows),
		"UTF-16, big-endian":      inUTF16(binary.BigEndian, byteOrderMark+clean),
		"UTF-16 with U+FFFD":      inUTF16(binary.BigEndian, "# \ufffd \U0001F600\n"+clean),
		"UTF-16 without a mark":   inUTF16(binary.LittleEndian, clean),
		"empty documents":         "---\n# nothing\n---\n" + clean + "...\n---\n",
		"JSON":                    asJSON,
		"JSON from PowerShell":    inUTF16(binary.LittleEndian, byteOrderMark+asJSON+"\r\n"),
		"an anchor":               strings.Replace(strings.Replace(clean, "1", "&one 1", 1), "b, votes: 1", "b, votes: *one", 1),
		"a merge key":             strings.Replace(strings.Replace(clean, "{", "&a {", 1), "b, votes: 1", "b, <<: *a", 1),
		"the first of two merged": strings.Replace(clean, "b, votes: 1", "b, <<: [{votes: 1}, {votes: 2, name: c}]", 1),
	} {
		var got document
		require.NoError(t, Decode([]byte(text), &got), name)
		assert.Equal(t, want, got, name)
	}
}

func bomb(first string, levels int) string {
	text := "a0: &a0 " + first + "\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func nested(levels int, inner string) string {
	return strings.Repeat("[", levels) + inner + strings.Repeat("]", levels)
}

func keys(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "k%d: v\n", i)
	}
	return text.String()
}

func TestEveryReaderRefuses(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"kind: a\r\n\r\nkind: b", `line 3: mapping key "kind" already defined at line 1`},
		{"{\"kind\": \"a\",\n\"kind\": \"b\"}", `line 2: mapping key "kind" already defined at line 1`},
		{"labels: {<<: {a: b}, <<: {c: d}}", `mapping key "<<" already defined`},
		{"labels: {<<: a}", "line 1: << takes a mapping"},
		{"kind: &a [*a]", "line 1: the alias *a is inside the value that it names"},
		{"kind: {{ .Values.kind }}", "line 1: a key must be text"},
		{"members:\n  – name: a", "line 2 starts with a long dash"},
		{"~: a", "line 1: a key is empty or null"},
		{"labels:\n\u00a0\u00a0a: b", "line 2: the key \"\\u00a0\\u00a0a\" has a no-break or invisible space (U+00A0)"},
		{"kind: a\nscript: caf\xe9", "line 2 is not UTF-8"},
		{"kind: a\n\x1a", "line 2 has the control character U+001A"},
		{"\xff\xfe\x00\x00k\x00\x00\x00", "it is UTF-32"},
		{"\xff\xfek\x00\x3d\xd8", "it starts as UTF-16"},
		{"\xff\xfek\x00\x00\xdck\x00", "it starts as UTF-16"},
		{"\xff\xfek\x00:", "it starts as UTF-16"},
		{"\x1f\x8b\x08\x00", "it is compressed"},
		{"kind: a\n<<<<<<< HEAD\nscript: b\n", "line 2 starts a merge conflict"},
		{"// a set\n{\"kind\": \"a\"}\n{", "line 1 has a comment that neither"},
		{bomb("x", 12), "line 7: with *a5, aliases repeat more than the limit"},
		{bomb(strings.Repeat("x", 1<<15), 3), "aliases repeat more than the limit"},
		{"a: " + nested(maxDepth, ""), "line 1: values nest deeper than the limit of 200"},
		{"a: " + nested(20_000, ""), "values nest deeper"},
		{`{"a": ` + nested(20_000, "") + "}", "line 1: values nest deeper"},
		{"a: &a " + nested(150, "") + "\nb: " + nested(150, "*a"), "line 2: values nest deeper"},
		{keys(maxKeys + 1), "more than the limit of 5000 keys"},
		{"a: [" + strings.Repeat("a,", maxMarks) + "]", "more than the limit of 1000000 keys, list items and commas"},
	} {
		assert.ErrorContains(t, Decode([]byte(c.text), new(document)), c.want)
		_, err := Manifests([]byte(c.text))
		assert.ErrorContains(t, err, c.want)
	}
	_, err := Manifests(make([]byte, MaxSize+1))
	assert.ErrorContains(t, err, "larger than the limit of 64 MiB")
}

func TestWhatIsAtALimitIsRead(t *testing.T) {
	for _, text := range []string{keys(maxKeys), "a: " + nested(maxDepth-1, ""), `{"a": ` + nested(maxDepth-1, "") + "}", bomb("x", 5)} {
		_, err := Manifests([]byte(text))
		assert.NoError(t, err)
	}
}

func TestDecodeRefusesWhatItWouldDropOrChange(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                              "the file is empty",
		"kind: a\n---\nkind: b":                  "line 3: a second document",
		"{}\n{}":                                 "line 2: a second document",
		"\nKnid: a":                              `line 2: unknown key "Knid"; did you mean "kind"?`,
		"{\n\"members\": [\n{\"vote\": 1}]}":     `line 3: unknown key "vote"; did you mean "votes"?`,
		"labels: &l {nam: a}\nmembers: [<<: *l]": `line 1: unknown key "nam"; did you mean "name"?`,
		"members:\n- name: a\n-\n":               "line 3: an item of members is empty",
		"members: [{votes: 1.5}]":                `"1.5" is a fraction`,
		"members: [{votes: 010}]":                `YAML reads "010" as octal`,
		"members: [{votes: many}]":               "line 1: a value of type str `many` does not fit here; write a whole number",
		"members: a":                             "does not fit here; write a list",
		"labels:\n  a:\n":                        `line 2: "a" has no value`,
		"kind: “Set”":                            "starts with a curly quote",
	} {
		assert.ErrorContains(t, Decode([]byte(text), new(document)), want, text)
	}
	err := Decode([]byte(keys(100)), new(document))
	assert.Len(t, strings.Split(err.Error(), "\n"), maxFaults)
}

func TestManifestsAreReadAsKubectlReadsThem(t *testing.T) {
	texts := strings.Split(string(deploy.CRDs()), "\n---\n")
	texts = append(texts, `{a: yes, b: "yes", c: 2026-01-02, d: 0644, e: 1e3, f: ~, g: 1_000, 80: x, on: !!str off, h: !!binary aGk=, i: 9007199254740993}`,
		"a: >\n  one\n    two\n\n  three\nb: |+\n  x\n\n")
	for _, text := range texts {
		want, err := kyaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		got, err := Manifests([]byte(text))
		require.NoError(t, err)
		if string(want) == "null" {
			require.Empty(t, got)
			continue
		}
		require.Len(t, got, 1)
		assert.Equal(t, string(want), string(got[0].JSON))
	}
}

func TestManifestStreams(t *testing.T) {
	want := []Manifest{{1, []byte(`{"a":1}`)}, {3, []byte(`{"b":1}`)}}
	for _, text := range []string{"a: &one 1\n---\nb: *one\n---\n", "{\"a\": 1}\n\n{\"b\": 1}", "{\"a\": 1}\n---\n{\"b\": 1}"} {
		got, err := Manifests([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, want := range map[string]string{
		"a: 1\n---\n- a":  "line 3: the document needs an apiVersion",
		"a: .inf":         "line 1: Kubernetes has no number .inf",
		"yes: 1\ntrue: 2": `line 2: the key "true" means "true", which is already defined`,
	} {
		_, err := Manifests([]byte(text))
		assert.ErrorContains(t, err, want)
	}

	crds := string(deploy.CRDs()) + "\n---\n"
	one, err := Manifests([]byte(crds))
	require.NoError(t, err)
	copies := 8<<20/len(crds) + 1
	many, err := Manifests([]byte(strings.Repeat(crds, copies)))
	require.NoError(t, err)
	assert.Len(t, many, copies*len(one))
}
