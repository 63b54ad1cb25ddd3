package catalog_test

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios"
)

//go:generate go test -run TestTheTableIsCurrent . -update

var update = flag.Bool("update", false, "rewrite catalog.json")

func TestTheTableIsCurrent(t *testing.T) {
	var table []catalog.Scenario
	for _, s := range scenarios.All() {
		engines := slices.DeleteFunc(evidence.Engines(), func(engine string) bool { return !s.Judges(engine) })
		first, err := scenarios.NamedFor(engines[0], s.Name)
		require.NoError(t, err)
		entry := catalog.Scenario{Name: s.Name, Suite: first.Suite, NeedsData: s.NeedsData, NeedsPrevious: s.NeedsPrevious, Engines: engines}
		for _, d := range s.Definitions {
			require.NotEmpty(t, d.Expected, d.ID)
			require.NotEmpty(t, d.Manual, d.ID)
			d.Expected, d.ExpectedIfDeclared, d.Manual = "", "", ""
			entry.Definitions = append(entry.Definitions, d)
		}
		table = append(table, entry)
	}
	if *update {
		text, err := json.Marshal(table)
		require.NoError(t, err)
		// A line for each check makes any change to a suite plain in a diff.
		lines := strings.NewReplacer(`{"name"`, "\n"+`{"name"`, `{"id"`, "\n\t"+`{"id"`).Replace(string(text))
		require.NoError(t, os.WriteFile("catalog.json", []byte(lines+"\n"), 0o644))
		return
	}
	require.Equal(t, table, catalog.Newest(), "run: make generate")
}

func TestTheCatalogAgreesWithTheScenariosOfAnySuiteAndSizes(t *testing.T) {
	for _, engine := range evidence.Engines() {
		t.Run(engine, func(t *testing.T) { requireAgreement(t, engine) })
	}
}

func requireAgreement(t *testing.T, engine string) {
	for number := 1; number <= scenarios.NewestSuite; number++ {
		for _, sizes := range [][]int{scenarios.DefaultSizes(), {5, 4, 6}, {3, 4, 5, 6, 7, 3}} {
			list, err := scenarios.SuiteFor(engine, number)
			require.NoError(t, err)
			list, err = scenarios.WithSizes(list, sizes)
			require.NoError(t, err)
			listed := catalog.Suite(engine, number, sizes)
			require.Len(t, listed, len(list))
			for i, s := range list {
				assert.Equal(t, s.Name, listed[i].Name)
				assert.Equal(t, s.Checks, listed[i].Checks())
				if s.Name == catalog.Scaling {
					assert.Equal(t, sizes, catalog.SizesOf(s.Name, s.Checks))
					assert.Contains(t, s.Definitions[1].Manual, "from N to M members")
				}
			}
		}
	}
}

func TestEachDeclarationChangesACheck(t *testing.T) {
	for _, name := range declaration.Names() {
		assert.NotEmpty(t, append(catalog.ChangedBy(evidence.EngineMongoDB, name), catalog.ChangedBy(evidence.EnginePostgres, name)...), name)
	}
	assert.Subset(t, catalog.ChangedBy(evidence.EnginePostgres, declaration.Asynchronous), []string{"history.no-lost-writes", "history.linearizable"})
	assert.Equal(t, []string{"renewal.ca-overlap", "binding.trust-refreshed"}, catalog.ChangedBy(evidence.EngineMongoDB, declaration.CASubjectKept))
	assert.Equal(t, []string{}, catalog.ChangedBy(evidence.EnginePostgres, declaration.OwnBucketLayout), "run.json may not have null here")
}
