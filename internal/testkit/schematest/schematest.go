// Package schematest keeps the published JSON Schemas of the files that users write in step with their types.
package schematest

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite the published schema")

// Current fails unless the published file is the schema of T, and the YAML example follows it.
func Current[T any](t *testing.T, published, title string, example []byte, adjust ...func(*jsonschema.Schema)) {
	t.Helper()
	schema, err := jsonschema.For[T](nil)
	require.NoError(t, err)
	for _, f := range adjust {
		f(schema)
	}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", title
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
	var tree map[string]any
	require.NoError(t, yaml.Unmarshal(example, &tree))
	require.NoError(t, resolved.Validate(tree))
}
