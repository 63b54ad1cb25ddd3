package scenarios

import (
	"slices"

	"github.com/assay/assay/internal/check/catalog"

	"github.com/assay/assay/scenarios/internal/scaling"
)

// DefaultSizes returns the sizes that the scenario scaling goes through unless others are chosen.
func DefaultSizes() []int { return catalog.DefaultSizes() }

// WithSizes returns a copy of list in which the built-in scenario scaling goes through sizes, and has a
// check scale.FROM-TO for each step. The sizes are from 3 to 7, and must grow and shrink at least once.
func WithSizes(list []Scenario, sizes []int) ([]Scenario, error) {
	if err := catalog.CheckSizes(sizes); err != nil {
		return nil, err
	}
	list, sized := slices.Clone(list), scaling.Scenario(slices.Clone(sizes))
	for i, s := range list {
		if s.Suite > 0 && s.Name == sized.Name {
			sized := sized.InSuite(s.Suite)
			s.Summary, s.Run = sized.Summary, sized.Run
			list[i] = s.With(sized.Definitions...)
		}
	}
	return list, nil
}
