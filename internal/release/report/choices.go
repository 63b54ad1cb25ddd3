package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// Declared words a declaration as one line, which still needs escaping.
func Declared(d evidence.Declaration) string {
	return fmt.Sprintf("The profile declares %s, which changes %s: %s Reason: %s", d.Name, strings.Join(d.Checks, ", "), d.Means, strings.TrimSpace(d.Reason))
}

// caveats says, a line each, where a run asks less than the newest suite does by default, or something else.
func caveats(run evidence.Run) []string {
	lines := []string{catalog.SuiteNote(run.SuiteNumber()), catalog.SizesNote(run.Sizes)}
	for _, d := range run.Declarations {
		lines = append(lines, Declared(d))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
