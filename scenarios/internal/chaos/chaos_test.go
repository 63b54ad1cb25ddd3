package chaos

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASeedAlwaysGivesTheSameSchedule(t *testing.T) {
	require.Equal(t, drawSchedule(7), drawSchedule(7))
	// A seed in old evidence must keep its meaning.
	require.Equal(t, []step{
		{kind: partition, primary: true}, {kind: killOperator}, {kind: kill, primary: true},
		{kind: shrinkAndRegrow}, {kind: deletePod, secondary: 2}, {kind: pause, secondary: 1},
	}, drawSchedule(1))
}

func TestEveryScheduleHasEveryFault(t *testing.T) {
	distinct := map[string]bool{}
	for seed := range uint64(500) {
		schedule := drawSchedule(seed)
		distinct[fmt.Sprint(schedule)] = true
		var kinds []stepKind
		members := 3
		for _, s := range schedule {
			kinds = append(kinds, s.kind)
			require.Less(t, s.secondary, members)
			switch s.kind {
			case killOperator:
				members = 5
			case shrinkAndRegrow:
				require.Equal(t, 5, members, "the shrink must follow the growth")
			default:
				require.NotEqual(t, s.primary, s.secondary > 0, "a fault on a member has one target")
			}
		}
		require.ElementsMatch(t, []stepKind{pause, partition, kill, deletePod, killOperator, shrinkAndRegrow}, kinds)
		require.True(t, slices.ContainsFunc(schedule, func(s step) bool { return s.primary }))
	}
	require.Greater(t, len(distinct), 400)
}
