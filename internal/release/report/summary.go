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
		var part strings.Builder
		summarize(&part, dir, s)
		text.WriteString(withoutStop(part.String(), run))
	}
	if run.StandIns {
		text.WriteString("The pods were stand-ins: no database ran.\n")
	}
	for _, line := range caveats(run, scenarios) {
		text.WriteString(Terminal(line) + "\n")
	}
	for _, doubt := range run.Doubts() {
		indent(&text, "no verdict: ", doubt)
	}
	fmt.Fprintf(&text, "%s after %.0f s; evidence: %s\n", strings.ToUpper(string(run.Verdict)), run.Seconds, Terminal(dir))
	return text.String()
}

// withoutStop leaves to the run's own last lines what stopped it, which every check then in progress quotes too.
func withoutStop(text string, run evidence.Run) string {
	for line := range strings.SplitSeq(strings.Join(run.Problems, "\n"), "\n") {
		// A reason of a word or two may stand in other texts by chance.
		if why, ok := strings.CutPrefix(line, "stopped: "); ok && strings.Count(why, " ") > 1 {
			text = strings.ReplaceAll(text, Terminal(why), "(the run was stopped; see below)")
		}
	}
	return text
}

func summarize(text *strings.Builder, dir string, s evidence.Scenario) {
	passed := 0
	for _, c := range s.Checks {
		if c.Verdict == evidence.Pass {
			passed++
		}
	}
	fmt.Fprintf(text, "%-12s %-16s %d of %d checks passed, %.0f s\n", s.Verdict, Terminal(s.Scenario), passed, len(s.Checks), s.Seconds)
	for _, doubt := range s.Doubts() {
		indent(text, "  problem: ", doubt)
	}
	o := outcomeOf(s)
	for _, c := range o.listed {
		fmt.Fprintf(text, "  %s %s\n", c.Verdict, Terminal(c.ID))
		indent(text, "    expected: ", c.Expected)
		indent(text, "    observed: ", c.Observed)
	}
	if len(o.unreached) > 0 {
		fmt.Fprintf(text, "  not reached: %s\n", Terminal(strings.Join(o.unreached, ", ")))
	}
	if o.allSkipped != "" {
		fmt.Fprintf(text, "  every check was skipped: %s\n", Terminal(o.allSkipped))
	}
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
