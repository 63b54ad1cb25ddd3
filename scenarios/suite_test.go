package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSizesNameTheChecks(t *testing.T) {
	list, err := WithSizes(Builtin(), []int{5, 3, 4})
	require.NoError(t, err)
	assert.Subset(t, list[2].Checks, []string{"scale.5-3", "scale.3-4"})
	assert.NotContains(t, list[2].Checks, "scale.3-5")
	assert.Subset(t, Builtin()[2].Checks, []string{"scale.3-5", "scale.5-7", "scale.7-3"})
	for want, sizes := range map[string][]int{
		"from 3 to 7": {1, 3, 1}, "follows itself": {3, 3}, "comes twice": {3, 5, 3, 5}, "both grow and shrink": {3, 5, 7},
	} {
		_, err := WithSizes(Builtin(), sizes)
		assert.ErrorContains(t, err, want)
	}
}

func TestSuiteOneHasNoneOfTheNewerChecks(t *testing.T) {
	newest, err := Suite(NewestSuite)
	require.NoError(t, err)
	assert.Contains(t, newest[3].Checks, "chaos.votes-removed-first")
	named, err := Named("chaos")
	require.NoError(t, err)
	for _, s := range []Scenario{Builtin()[3], named} {
		assert.Equal(t, []string{"members.healthy", "chaos.recovers", "history.no-lost-writes", "history.linearizable", "history.enough-traffic"}, s.Checks)
	}
}
