package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// outcome is the checks of a scenario that did not pass, with those that would only repeat each other folded.
type outcome struct {
	// listed are those with something of their own to say: the failed, the inconclusive and then the skipped.
	listed    []evidence.Check
	unreached []string
	// allSkipped is the reason, if it is the same for all of the scenario's own checks.
	allSkipped string
}

func outcomeOf(s evidence.Scenario) (o outcome) {
	own := slices.DeleteFunc(slices.Clone(s.Checks), s.IsGeneric)
	if len(own) > 1 && !slices.ContainsFunc(own, func(c evidence.Check) bool { return c.Verdict != evidence.Skipped || c.Observed != own[0].Observed }) {
		o.allSkipped = own[0].Observed
	}
	for _, verdict := range []evidence.Verdict{evidence.Fail, evidence.Inconclusive, evidence.Skipped} {
		for _, c := range s.Checks {
			switch {
			case c.Verdict != verdict, o.allSkipped != "" && !s.IsGeneric(c):
			case verdict == evidence.Inconclusive && c.Observed == evidence.NotReached:
				o.unreached = append(o.unreached, c.ID)
			default:
				o.listed = append(o.listed, c)
			}
		}
	}
	return o
}

// finding is a check with something of its own to say.
type finding struct {
	Scenario string
	evidence.Check
}

func checksWith(verdict evidence.Verdict, scenarios []evidence.Scenario) (findings []finding) {
	for _, s := range scenarios {
		for _, check := range outcomeOf(s).listed {
			if check.Verdict == verdict {
				findings = append(findings, finding{s.Scenario, check})
			}
		}
	}
	return findings
}

// unreached has a line for each scenario that ended before some of its checks.
func unreached(scenarios []evidence.Scenario) (lines []string) {
	for _, s := range scenarios {
		if ids := outcomeOf(s).unreached; len(ids) > 0 {
			lines = append(lines, fmt.Sprintf("The scenario %s ended before these checks, so they are inconclusive: %s.", s.Scenario, strings.Join(ids, ", ")))
		}
	}
	return lines
}

// Skip is a check that was skipped.
type Skip struct {
	Scenario string `json:"scenario"`
	Check    string `json:"check"`
	Reason   string `json:"reason"`
}

// Skips lists every skipped check. It is never nil.
func Skips(scenarios []evidence.Scenario) []Skip {
	skips := []Skip{}
	for _, s := range scenarios {
		for _, c := range s.Checks {
			if c.Verdict == evidence.Skipped {
				skips = append(skips, Skip{s.Scenario, c.ID, c.Observed})
			}
		}
	}
	return skips
}

// SkipLines words the skipped checks, with one line for a scenario that was skipped whole. They still need escaping.
func SkipLines(scenarios []evidence.Scenario) (lines []string) {
	for _, s := range scenarios {
		if reason := outcomeOf(s).allSkipped; reason != "" {
			lines = append(lines, fmt.Sprintf("Every check of %s was skipped: %s", s.Scenario, reason))
		}
	}
	for _, f := range checksWith(evidence.Skipped, scenarios) {
		lines = append(lines, fmt.Sprintf("%s in %s was skipped: %s", f.ID, f.Scenario, f.Observed))
	}
	return lines
}

// Declared words a declaration as one line, which still needs escaping.
func Declared(d evidence.Declaration) string {
	changes := ""
	if len(d.Checks) > 0 {
		changes = ", which changes " + strings.Join(d.Checks, ", ")
	}
	return fmt.Sprintf("The profile declares %s%s: %s Reason: %s", d.Name, changes, d.Means, strings.TrimSpace(d.Reason))
}

// caveats says, a line each, where a run asks less than the newest suite does by default, or something else.
func caveats(run evidence.Run, scenarios []evidence.Scenario) []string {
	lines := []string{catalog.SuiteNote(run.EngineName(), run.SuiteNumber()), catalog.SizesNote(run.Sizes), Promised(run, scenarios)}
	for _, d := range run.Declarations {
		lines = append(lines, Declared(d))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
