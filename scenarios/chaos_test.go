package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASeedAlwaysGivesTheSameSchedule(t *testing.T) {
	require.Equal(t, drawSchedule(7), drawSchedule(7))
	// A seed in old evidence must keep its meaning.
	require.Equal(t, []blow{
		{kind: blowPartition, primary: true}, {kind: blowKillOperator}, {kind: blowKill, primary: true},
		{kind: blowRegrow}, {kind: blowDelete, secondary: 2}, {kind: blowPause, secondary: 1},
	}, drawSchedule(1))
}

func TestEveryScheduleHasEveryBlow(t *testing.T) {
	distinct := map[string]bool{}
	for seed := range uint64(500) {
		schedule := drawSchedule(seed)
		distinct[fmt.Sprint(schedule)] = true
		var kinds []blowKind
		members := 3
		for _, b := range schedule {
			kinds = append(kinds, b.kind)
			require.Less(t, b.secondary, members)
			switch b.kind {
			case blowKillOperator:
				members = 5
			case blowRegrow:
				require.Equal(t, 5, members, "the shrink must follow the growth")
			default:
				require.NotEqual(t, b.primary, b.secondary > 0, "a blow to a member has one victim")
			}
		}
		require.ElementsMatch(t, []blowKind{blowPause, blowPartition, blowKill, blowDelete, blowKillOperator, blowRegrow}, kinds)
		require.True(t, slices.ContainsFunc(schedule, func(b blow) bool { return b.primary }))
	}
	require.Greater(t, len(distinct), 400)
}

// scriptedFault answers each Confirm with the next of its errors, and then with nil.
type scriptedFault struct {
	confirms []error
	healErr  error
	healed   bool
}

func (f *scriptedFault) Confirm(context.Context) (err error) {
	if len(f.confirms) > 0 {
		err, f.confirms = f.confirms[0], f.confirms[1:]
	}
	return err
}

func (f *scriptedFault) Heal(context.Context) error {
	f.healed = true
	return f.healErr
}

func TestNothingCountsUnderAFaultThatIsNotProven(t *testing.T) {
	lapsed, wrong := errors.New("lapsed"), Violation("wrong")
	for name, c := range map[string]struct {
		confirms    []error
		found, want error
	}{
		"proven and good":      {nil, nil, nil},
		"proven and bad":       {nil, wrong, wrong},
		"never took effect":    {[]error{lapsed}, nil, lapsed},
		"lapsed under a pass":  {[]error{nil, lapsed}, nil, lapsed},
		"lapsed under a blame": {[]error{nil, lapsed}, wrong, lapsed},
	} {
		t.Run(name, func(t *testing.T) {
			other, fault := &scriptedFault{}, &scriptedFault{confirms: c.confirms}
			err := Under(t.Context(), func() error { return c.found }, other, fault)
			require.ErrorIs(t, err, c.want)
			require.Equal(t, isViolation(c.want), isViolation(err))
			require.True(t, fault.healed && other.healed)
		})
	}
}
