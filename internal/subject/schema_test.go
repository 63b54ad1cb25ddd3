package subject

import (
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/testkit/schematest"
)

//go:generate go test -run TestSchemaIsCurrent . -update

func TestSchemaIsCurrent(t *testing.T) {
	schematest.Current[Profile](t, "../../fixtures/subjects/subject.schema.json", "Assay subject profile", fixtures.BuiltinProfile, allowVariants)
}

// allowVariants lets a variable be any scalar, and a profile that extends another leave out or remove anything.
func allowVariants(s *jsonschema.Schema) {
	s.Properties["variables"].AdditionalProperties = &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	s.Properties["previous"].Properties["variables"].AdditionalProperties = s.Properties["variables"].AdditionalProperties.CloneSchemas()
	whole := s.CloneSchemas()
	allowChanges(s)
	s.If, s.Else = &jsonschema.Schema{Required: []string{"extends"}}, whole
}

func allowChanges(s *jsonschema.Schema) {
	s.Required = nil
	removable := func(value *jsonschema.Schema) {
		if value.Type != "" {
			value.Type, value.Types = "", []string{value.Type}
		}
		if len(value.Types) > 0 && value.Types[0] != "null" {
			value.Types = append([]string{"null"}, value.Types...)
		}
		allowChanges(value)
	}
	for _, property := range s.Properties {
		removable(property)
	}
	if s.AdditionalProperties != nil {
		removable(s.AdditionalProperties)
	}
}

func TestTheSchemaTakesAVariant(t *testing.T) {
	schema, err := jsonschema.For[Profile](nil)
	require.NoError(t, err)
	allowVariants(schema)
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	for text, valid := range map[string]bool{
		"{extends: a.yaml, variables: {size: 3}, operations: {renew: null, scale: {timeout: 5m}}}": true,
		"{extends: a.yaml, operations: {scale: {timout: 5m}}}":                                     false,
		"{name: a}": false,
	} {
		var tree map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(text), &tree))
		require.Equal(t, valid, resolved.Validate(tree) == nil, text)
	}
}
