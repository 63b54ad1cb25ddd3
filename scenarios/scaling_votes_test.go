package scenarios

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func TestOnlyTheStayingMembersAreBelievedAboutAVote(t *testing.T) {
	asked := time.Unix(100, 0)
	says := func(c setConfig, err error) func() (configAt, error) {
		return func() (configAt, error) { return configAt{c, asked}, err }
	}
	kept, dropped, silent := says(voting(1, 7, "a", "x"), nil), says(voting(1, 8, "a"), nil), says(setConfig{}, io.EOF)
	for name, c := range map[string]struct {
		stays, leaves func() (configAt, error)
		replaced      time.Time
		want          evidence.Verdict
	}{
		"another that leaves is silent":   {dropped, silent, time.Time{}, evidence.Pass},
		"another that leaves lags":        {dropped, kept, time.Time{}, evidence.Pass},
		"it has its vote":                 {kept, silent, time.Time{}, evidence.Fail},
		"a successor ran only later":      {kept, kept, asked.Add(time.Second), evidence.Fail},
		"the vote may be its successor's": {kept, kept, asked.Add(-time.Second), evidence.Inconclusive},
		"one that stays is silent":        {silent, dropped, time.Time{}, evidence.Inconclusive},
	} {
		d := &departure{answers: map[string]func() (configAt, error){"a": c.stays, "b": c.leaves}, replaced: c.replaced}
		assert.Equal(t, c.want, verdictOf(t, d.judge(Member{Pod: "p", Host: "x"}, []Member{{Host: "a"}})), name)
	}
}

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
	assert.Contains(t, newest[3].Checks, checkChaosVotes)
	named, err := Named("chaos")
	require.NoError(t, err)
	for _, s := range []Scenario{Builtin()[3], named} {
		assert.Equal(t, []string{"members.healthy", "chaos.recovers", "history.no-lost-writes", "history.linearizable", "history.enough-traffic"}, s.Checks)
	}
}
