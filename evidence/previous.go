package evidence

import (
	"slices"
	"strings"
)

// PreviousFolder starts the name of each input that is a manifest of the previous release.
const PreviousFolder = "previous/"

// HasPreviousManifests says whether the inputs include any.
func HasPreviousManifests(inputs []Input) bool {
	return slices.ContainsFunc(inputs, func(in Input) bool { return strings.HasPrefix(in.Name, PreviousFolder) })
}
