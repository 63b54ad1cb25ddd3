package evidence

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	attemptsFile = "attempts.jsonl"
	latestLink   = "latest"

	runFile        = "run.json"
	sumsFile       = "SHA256SUMS"
	chainCopy      = "inputs/" + attemptsFile
	scenarioSuffix = ".evidence.json"
	// unfinishedDir holds files while they are written, and marks the run until it is sealed.
	unfinishedDir = "UNFINISHED"
)

var scenarioName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,127}$`)

func checkScenarioName(name string) error {
	if !scenarioName.MatchString(name) {
		return fmt.Errorf("scenario name %q must be 1 to 128 lower-case letters, digits, dots, dashes or underscores", name)
	}
	return nil
}

// scenarioOf returns the scenario whose evidence is stored at path.
func scenarioOf(path string) (name string, ok bool) {
	name, ok = strings.CutSuffix(path, scenarioSuffix)
	return name, ok && !strings.Contains(name, "/")
}

// checkPath accepts the paths that stay inside a run's folder and that sha256sum reads literally.
func checkPath(path string) error {
	if !fs.ValidPath(path) || path == "." {
		return fmt.Errorf("%q is not a plain relative path inside the run's folder", path)
	}
	if path == "-" || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return fmt.Errorf("%q cannot be listed in %s: it is a lone dash, or has a backslash or a control character", path, sumsFile)
	}
	return nil
}

// reserved reports whether path is, or lies under, a name that only the Writer may use.
func reserved(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	names := []string{runFile, sumsFile, unfinishedDir, AttestationFile, BundleFile, ReportMarkdown, ReportHTML, ReportJUnit}
	return slices.Contains(names, top) || strings.HasSuffix(top, scenarioSuffix) ||
		path == "inputs" || strings.HasPrefix(path+"/", chainCopy+"/")
}

// signs reports whether path vouches for run.json, which therefore cannot list it.
func signs(path string) bool { return path == AttestationFile || path == BundleFile }
