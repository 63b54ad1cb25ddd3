package catalog

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/assay/assay/scenarios"
)

const (
	// Scaling is the scenario whose checks follow from the sizes.
	Scaling = "scaling"
	// ScaleStep stands for the check of any step from one size to the next.
	ScaleStep = "scale.N-M"
)

var scaleStep = regexp.MustCompile(`^scale\.(\d)-(\d)$`)

// Pattern returns ScaleStep for a check of that form, and any other id as it is.
func Pattern(id string) string { return scaleStep.ReplaceAllLiteralString(id, ScaleStep) }

// SizesOf returns the sizes that the checks of scaling name, or nil if the list lacks that scenario.
func SizesOf(list []scenarios.Scenario) (sizes []int) {
	s, _ := Find(list, Scaling)
	for _, id := range s.Checks {
		step := scaleStep.FindStringSubmatch(id)
		if step == nil {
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
	given, usual := FormatSizes(sizes), FormatSizes(scenarios.DefaultSizes())
	if given == "" || given == usual {
		return ""
	}
	return fmt.Sprintf("The sizes of scaling are %s, and not the default %s.", given, usual)
}
