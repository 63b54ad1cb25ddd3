package subject

import (
	"testing"

	"github.com/assay/assay/fixtures"
	"github.com/assay/assay/internal/schematest"
)

//go:generate go test -run TestSchemaIsCurrent . -update

func TestSchemaIsCurrent(t *testing.T) {
	schematest.Current[Profile](t, "../../fixtures/subjects/subject.schema.json", "Assay subject profile", fixtures.BuiltinProfile)
}
