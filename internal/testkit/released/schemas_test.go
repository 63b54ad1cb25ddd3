package released

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const repository = "../../../"

func TestSchemasAcceptTheReleasedFields(t *testing.T) {
	for _, file := range []string{"subjects/subject", "policies/policy", "defects/plans/plan", "patches/patch"} {
		var schema jsonschema.Schema
		readYAML(t, repository+"fixtures/"+file+".schema.json", &schema)
		name, current := filepath.Base(file), fields{}
		current.add(name, &schema, false)
		assert.Empty(t, current.breaks(snapshot(t, "testdata/schemas/"+name+".txt", current.String())))
	}
}

func TestCRDsAcceptTheReleasedFields(t *testing.T) {
	files, err := filepath.Glob(repository + "operator/deploy/crds/*.yaml")
	require.NoError(t, err)
	current := fields{}
	for _, file := range files {
		var crd struct {
			Metadata struct{ Name string }
			Spec     struct {
				Scope string
				Names struct {
					Kind       string
					ShortNames []string
				}
				Versions []struct {
					Name   string
					Served bool
					Schema struct{ OpenAPIV3Schema *jsonschema.Schema }
				}
			}
		}
		readYAML(t, file, &crd)
		kind := crd.Spec.Names.Kind
		current[kind+":scope"] = field{types: []string{crd.Spec.Scope}}
		current[kind+":names"] = field{types: append(crd.Spec.Names.ShortNames, crd.Metadata.Name)}
		for _, version := range crd.Spec.Versions {
			if version.Served {
				current.add(kind+"/"+version.Name, version.Schema.OpenAPIV3Schema, false)
			}
		}
	}
	assert.Empty(t, current.breaks(snapshot(t, "testdata/schemas/crds.txt", current.String())))
}

func TestANarrowerSchemaIsABreak(t *testing.T) {
	flatten := func(text string) fields {
		var schema jsonschema.Schema
		require.NoError(t, yaml.Unmarshal([]byte(text), &schema))
		found := fields{}
		found.add("x", &schema, false)
		return found
	}
	was := flatten(`{properties: {a: {type: string, enum: [p, q]}, b: {items: {type: string}}}}`).String()
	for schema, want := range map[string]string{
		`{properties: {a: {type: [string, integer]}, b: {items: {type: string}}, c: {required: [d], properties: {d: {}}}}}`: "",

		`{properties: {b: {items: {type: string}}}}`:                              "x.a: removed",
		`{properties: {a: {enum: [p]}, b: {items: {}}}}`:                          "x.a: now allows only p",
		`{properties: {a: {}, b: {items: {enum: [p]}}}}`:                          "x.b[]: now allows only p",
		`{properties: {a: {}, b: {items: {type: integer}}}}`:                      "x.b[]: now allows only integer",
		`{required: [a], properties: {a: {}, b: {items: {}}}}`:                    "x.a: newly required",
		`{required: [c], properties: {a: {}, b: {items: {}}, c: {type: string}}}`: "x.c: newly required",
	} {
		assert.Equal(t, want, strings.Join(flatten(schema).breaks(was), "\n"), schema)
	}
}

func readYAML[T any](t *testing.T, file string, into *T) {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(data, into), file)
}

// A field without types or values accepts all.
type field struct {
	types, values []string
	required      bool
}

// fields is a schema, flattened by path.
type fields map[string]field

func (all fields) add(path string, schema *jsonschema.Schema, required bool) {
	if schema == nil || schema.Not != nil {
		return
	}
	f := field{types: append(strings.Fields(schema.Type), schema.Types...), required: required}
	for _, alternative := range schema.AnyOf {
		f.types = append(f.types, alternative.Type)
	}
	for _, value := range schema.Enum {
		f.values = append(f.values, fmt.Sprint(value))
	}
	all[path] = f
	all.add(path+"[]", schema.Items, false)
	all.add(path+".*", schema.AdditionalProperties, false)
	for name, property := range schema.Properties {
		all.add(path+"."+name, property, slices.Contains(schema.Required, name))
	}
}

// String gives each field a line: PATH TYPE|TYPE [required] [=VALUE|VALUE].
func (all fields) String() string {
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(all)) {
		f := all[path]
		text.WriteString(path + " " + strings.Join(f.types, "|"))
		if f.required {
			text.WriteString(" required")
		}
		if f.values != nil {
			text.WriteString(" =" + strings.Join(f.values, "|"))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func parseFields(text string) fields {
	split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == '|' }) }
	all := fields{}
	for line := range strings.Lines(text) {
		line, values, _ := strings.Cut(strings.TrimSpace(line), " =")
		line, required := strings.CutSuffix(line, " required")
		path, types, _ := strings.Cut(line, " ")
		all[path] = field{split(types), split(values), required}
	}
	return all
}

// breaks says what the released schema accepted and this one does not.
func (all fields) breaks(released string) (found []string) {
	was := parseFields(released)
	for path, old := range was {
		now, kept := all[path]
		if !kept {
			found = append(found, path+": removed")
		}
		for _, lists := range [][2][]string{{old.types, now.types}, {old.values, now.values}} {
			if narrowed(lists[0], lists[1]) {
				found = append(found, path+": now allows only "+strings.Join(lists[1], ", "))
			}
		}
	}
	for path, now := range all {
		_, parentReleased := was[strings.TrimSuffix(path, filepath.Ext(path))]
		if now.required && parentReleased && !was[path].required {
			found = append(found, path+": newly required")
		}
	}
	slices.Sort(found)
	return found
}

func narrowed(was, now []string) bool {
	return len(now) > 0 && (len(was) == 0 || slices.ContainsFunc(was, func(s string) bool { return !slices.Contains(now, s) }))
}
