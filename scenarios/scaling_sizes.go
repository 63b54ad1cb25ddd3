package scenarios

import (
	"fmt"
	"slices"
)

const (
	// With fewer than leastMembers a set cannot lose its primary, and MongoDB gives no more than mostVoters a vote.
	leastMembers = 3
	mostVoters   = 7
)

// DefaultSizes returns the sizes that the scenario scaling goes through unless others are chosen.
func DefaultSizes() []int { return []int{3, 5, 7, 3} }

// WithSizes returns a copy of list in which the built-in scenario scaling goes through sizes, and has a
// check scale.FROM-TO for each step. The sizes are from 3 to 7, and must grow and shrink at least once.
func WithSizes(list []Scenario, sizes []int) ([]Scenario, error) {
	if err := checkSizes(sizes); err != nil {
		return nil, fmt.Errorf("the sizes %v: %w", sizes, err)
	}
	list, sized := slices.Clone(list), scaling(slices.Clone(sizes))
	for i, s := range list {
		if s.Suite > 0 && s.Name == sized.Name {
			list[i].Summary, list[i].Checks, list[i].Run = sized.Summary, sized.Checks, sized.Run
		}
	}
	return list, nil
}

func checkSizes(sizes []int) error {
	var grows, shrinks bool
	for i, size := range sizes {
		switch {
		case size < leastMembers || size > mostVoters:
			return fmt.Errorf("each must be from %d to %d", leastMembers, mostVoters)
		case i == 0:
		case size == sizes[i-1]:
			return fmt.Errorf("%d follows itself", size)
		case slices.Contains(scaleChecks(sizes[:i]), scaleCheck(sizes[i-1], size)):
			return fmt.Errorf("the step from %d to %d comes twice", sizes[i-1], size)
		default:
			grows, shrinks = grows || size > sizes[i-1], shrinks || size < sizes[i-1]
		}
	}
	if !grows || !shrinks {
		return fmt.Errorf("they must both grow and shrink, as %v do", DefaultSizes())
	}
	return nil
}

func scaleCheck(from, to int) string { return fmt.Sprintf("scale.%d-%d", from, to) }

func scaleChecks(sizes []int) (ids []string) {
	for i := 1; i < len(sizes); i++ {
		ids = append(ids, scaleCheck(sizes[i-1], sizes[i]))
	}
	return ids
}
