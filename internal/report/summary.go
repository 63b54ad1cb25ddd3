package report

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/assay/assay/evidence"
)

// Summary is what a run prints when it ends: each scenario's verdict, every check that did not pass
// with where its logs are, and the run's verdict last.
func Summary(dir string, run evidence.Run, scenarios []evidence.Scenario) string {
	var text strings.Builder
	for _, s := range scenarios {
		summarize(&text, dir, s)
	}
	if run.StandIns {
		text.WriteString("The pods were stand-ins: no database ran.\n")
	}
	for _, doubt := range run.Doubts() {
		indent(&text, "no verdict: ", doubt)
	}
	fmt.Fprintf(&text, "%s after %.0f s; evidence: %s\n", strings.ToUpper(string(run.Verdict)), run.Seconds, Terminal(dir))
	return text.String()
}

func summarize(text *strings.Builder, dir string, s evidence.Scenario) {
	var details strings.Builder
	passed := 0
	for _, c := range s.Checks {
		if c.Verdict == evidence.Pass {
			passed++
			continue
		}
		fmt.Fprintf(&details, "  %s %s\n", c.Verdict, Terminal(c.ID))
		indent(&details, "    expected: ", c.Expected)
		indent(&details, "    observed: ", c.Observed)
	}
	for _, doubt := range s.Doubts() {
		indent(&details, "  problem: ", doubt)
	}
	fmt.Fprintf(text, "%-12s %-16s %d of %d checks passed, %.0f s\n%s", s.Verdict, s.Scenario, passed, len(s.Checks), s.Seconds, details.String())
	if s.Verdict == evidence.Fail || s.Verdict == evidence.Inconclusive {
		fmt.Fprintf(text, "  logs and recordings: %s\n", Terminal(filepath.Join(dir, s.Scenario)))
	}
}

// indent writes lines of untrusted text after a label, each below the first.
func indent(text *strings.Builder, label, lines string) {
	for line := range strings.SplitSeq(lines, "\n") {
		fmt.Fprintf(text, "%s%s\n", label, Terminal(line))
		label = strings.Repeat(" ", len(label))
	}
}
