package evidence

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSchemasAreCurrent(t *testing.T) {
	for name, resolve := range map[string]func() (*jsonschema.Resolved, error){
		"run": runSchema.resolved, "scenario": scenarioSchema.resolved, "attempt": recordSchema.resolved,
		"provenance": provenanceSchema.resolved,
	} {
		resolved, err := resolve()
		require.NoError(t, err)
		want, err := json.MarshalIndent(resolved.Schema(), "", "  ")
		require.NoError(t, err)
		path := filepath.Join("schema", name+".schema.json")
		if *update {
			require.NoError(t, os.WriteFile(path, append(want, '\n'), 0o644))
		}
		assert.JSONEq(t, string(want), string(readFile(t, path)), "run: go generate ./evidence")
	}
}

func TestOutputFollowsThePublishedSchemas(t *testing.T) {
	out := t.TempDir()
	dir := failedRun(t, out)
	for name, documents := range map[string][][]byte{
		"run":      {readFile(t, dir, runFile)},
		"scenario": {readFile(t, dir, "cluster"+scenarioSuffix)},
		"attempt":  bytes.Split(bytes.TrimSpace(readFile(t, out, attemptsFile)), []byte("\n")),
	} {
		var published jsonschema.Schema
		require.NoError(t, json.Unmarshal(readFile(t, "schema", name+".schema.json"), &published))
		resolved, err := published.Resolve(nil)
		require.NoError(t, err)
		for _, document := range documents {
			var tree map[string]any
			require.NoError(t, json.Unmarshal(document, &tree))
			require.NoError(t, resolved.Validate(tree), name)
			tree["verdict"] = "fine"
			require.Error(t, resolved.Validate(tree), name)
		}
	}
}

// Evidence is kept for years. Never regenerate this sample: a change that rejects it needs a new
// format version.
func TestFormatVersion1StillVerifies(t *testing.T) {
	v := intact(t, "testdata/v1")
	assert.Equal(t, Fail, v.Run.Verdict)
	assert.Len(t, v.Scenarios, 4)
}
