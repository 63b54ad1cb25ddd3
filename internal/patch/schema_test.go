package patch

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/assay/assay/internal/strictyaml"
)

//go:generate go test -run TestSchemaIsCurrent . -update

var update = flag.Bool("update", false, "rewrite the published schema")

func TestSchemaIsCurrent(t *testing.T) {
	const published = "../../fixtures/patches/patch.schema.json"
	schema, err := jsonschema.For[File](nil)
	require.NoError(t, err)
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "Assay patch file"
	want := must(json.MarshalIndent(schema, "", "  "))
	if *update {
		require.NoError(t, os.WriteFile(published, append(want, '\n'), 0o644))
	}
	require.JSONEq(t, string(want), string(must(os.ReadFile(published))), "run: make generate")

	_, example, _ := strings.Cut(string(must(os.ReadFile("../../docs/releasing.md"))), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	var tree map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(example), &tree))
	require.NoError(t, must(schema.Resolve(nil)).Validate(tree))
	var file File
	require.NoError(t, strictyaml.Decode([]byte(example), &file))
	require.NoError(t, file.validate(), "the manual's example")
}
