package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/evidence"
)

const (
	// Scaling is the scenario whose checks follow from the sizes.
	Scaling = "scaling"
	// ScaleStep stands for the check of any step from one size to the next.
	ScaleStep = "scale.N-M"

	// With fewer than leastMembers a set cannot lose its primary, and MongoDB gives no more than mostVoters a vote.
	leastMembers = 3
	mostVoters   = 7
)

var scaleStep = regexp.MustCompile(`^scale\.(\d)-(\d)$`)

// Pattern returns ScaleStep for a check of that form, and any other id as it is.
func Pattern(id string) string { return scaleStep.ReplaceAllLiteralString(id, ScaleStep) }

// SizesOf returns the sizes that the checks of scaling name, or nil for another scenario.
func SizesOf(scenario string, checks []string) (sizes []int) {
	for _, id := range checks {
		step := scaleStep.FindStringSubmatch(id)
		if step == nil || scenario != Scaling {
			continue
		}
		if sizes == nil {
			sizes = []int{int(step[1][0] - '0')}
		}
		sizes = append(sizes, int(step[2][0]-'0'))
	}
	return sizes
}

// FormatSizes writes sizes as --sizes takes them.
func FormatSizes(sizes []int) string {
	words := make([]string, len(sizes))
	for i, size := range sizes {
		words[i] = strconv.Itoa(size)
	}
	return strings.Join(words, ",")
}

// SizesNote says in a line that sizes are not the default. It is empty if they are, or if there are none.
func SizesNote(sizes []int) string {
	given, usual := FormatSizes(sizes), FormatSizes(DefaultSizes())
	if given == "" || given == usual {
		return ""
	}
	return fmt.Sprintf("The sizes of scaling are %s, and not the default %s.", given, usual)
}

// DefaultSizes returns the sizes that scaling goes through unless others are chosen.
func DefaultSizes() []int { return []int{3, 5, 7, 3} }

// StepID returns the id of the check of one step.
func StepID(from, to int) string { return fmt.Sprintf("scale.%d-%d", from, to) }

// withSteps replaces the checks of the steps, which stand together.
func withSteps(checks []evidence.Definition, sizes []int) []evidence.Definition {
	isStep := func(d evidence.Definition) bool { return scaleStep.MatchString(d.ID) }
	first := slices.IndexFunc(checks, isStep)
	step := checks[first]
	checks = slices.DeleteFunc(checks, isStep)
	for i, to := range sizes[1:] {
		step.ID = StepID(sizes[i], to)
		checks = slices.Insert(checks, first+i, step)
	}
	return checks
}

// CheckSizes returns an error unless scaling can go through the sizes.
func CheckSizes(sizes []int) error {
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("the sizes %v: %s", sizes, fmt.Sprintf(format, args...))
	}
	var grows, shrinks bool
	var steps []string
	for i, size := range sizes {
		switch {
		case size < leastMembers || size > mostVoters:
			return refuse("each must be from %d to %d", leastMembers, mostVoters)
		case i == 0:
		case size == sizes[i-1]:
			return refuse("%d follows itself", size)
		case slices.Contains(steps, StepID(sizes[i-1], size)):
			return refuse("the step from %d to %d comes twice", sizes[i-1], size)
		default:
			steps = append(steps, StepID(sizes[i-1], size))
			grows, shrinks = grows || size > sizes[i-1], shrinks || size < sizes[i-1]
		}
	}
	if !grows || !shrinks {
		return refuse("they must both grow and shrink, as %v do", DefaultSizes())
	}
	return nil
}
