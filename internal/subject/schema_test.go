package subject

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/assay/assay/fixtures"
)

//go:generate go test -run TestSchemaIsCurrent . -update

var update = flag.Bool("update", false, "rewrite the published schema")

func TestSchemaIsCurrent(t *testing.T) {
	const published = "../../fixtures/subjects/subject.schema.json"
	schema, err := jsonschema.For[Profile](nil)
	require.NoError(t, err)
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "Assay subject profile"
	want, err := json.MarshalIndent(schema, "", "  ")
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(published, append(want, '\n'), 0o644))
	}
	got, err := os.ReadFile(published)
	require.NoError(t, err)
	require.JSONEq(t, string(want), string(got), "run: make generate")

	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	var builtin map[string]any
	require.NoError(t, yaml.Unmarshal(fixtures.BuiltinProfile, &builtin))
	require.NoError(t, resolved.Validate(builtin))
}
