package catalog

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios"
)

func TestASuiteOnlyAdds(t *testing.T) {
	for number := 1; number < scenarios.NewestSuite; number++ {
		older, err := scenarios.Suite(number)
		require.NoError(t, err)
		assert.Empty(t, lacks(Newest(), older))
		assert.NotEmpty(t, lacks(older, Newest()))
	}
}

func TestWhatAnOlderSuiteLacks(t *testing.T) {
	older := []scenarios.Scenario{{Name: "a", Checks: []string{"a.1"}}, {Name: "b", Checks: []string{"b.1"}}}
	newer := []scenarios.Scenario{{Name: "a", Checks: []string{"a.0", "a.1", "a.2"}}, older[1], {Name: "c", Checks: []string{"c.1"}}}
	assert.Equal(t, []string{"a.0, a.2 in a", "the scenario c"}, lacks(older, newer))
	assert.Empty(t, SuiteNote(scenarios.NewestSuite))
	assert.Contains(t, SuiteNote(scenarios.NewestSuite+1), "is not known to this assay")
}

func TestAnyStepOfTheSizesHasAnExpectation(t *testing.T) {
	list, err := scenarios.WithSizes(Newest(), []int{5, 4, 6})
	require.NoError(t, err)
	assert.Equal(t, []int{5, 4, 6}, SizesOf(list))
	assert.Contains(t, Expects("scale.5-4"), "from N to M members")
	assert.NotEqual(t, Expects(ScaleStep), Expects("scale.volumes-released"))
}

func TestACheckNamesTheDeclarationsThatChangeIt(t *testing.T) {
	for _, d := range declaration.All() {
		for _, id := range d.Checks {
			assert.True(t, slices.Contains(Described(), id), "%s changes %s, which is no check", d.Name, id)
			assert.Contains(t, Expects(id), "declares `"+d.Name+"`")
		}
	}
	assert.NotContains(t, Expects("history.no-lost-writes"), "declares")
}
