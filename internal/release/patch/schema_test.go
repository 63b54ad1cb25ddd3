package patch

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/testkit/schematest"
)

//go:generate go test -run TestSchemaIsCurrent . -update

func TestSchemaIsCurrent(t *testing.T) {
	_, example, _ := strings.Cut(string(must(os.ReadFile("../../../docs/reference/releasing.md"))), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	schematest.Current[File](t, "../../../fixtures/patches/patch.schema.json", "Assay patch file", []byte(example))
	var file File
	require.NoError(t, strictyaml.Decode([]byte(example), &file))
	require.NoError(t, file.validate(), "the manual's example")
}
