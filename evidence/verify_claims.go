package evidence

import (
	"maps"
	"slices"
	"strings"
)

// checkVerdicts judges every scenario and the run again, which no recomputed hash gets around.
func (v *verifier) checkVerdicts() {
	summarized := map[string]bool{}
	for _, summary := range v.Run.Scenarios {
		switch err := checkScenarioName(summary.Scenario); {
		case err != nil:
			v.damaged(runFile, "%v", err)
		case summarized[summary.Scenario]:
			v.damaged(runFile, "lists the scenario %s twice", summary.Scenario)
		default:
			summarized[summary.Scenario] = true
			v.checkScenario(summary)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(v.entries)) {
		if name, ok := scenarioOf(path); ok && !summarized[name] {
			v.damaged(runFile, "leaves out the scenario whose evidence is in %s", path)
		}
	}
	if judged := v.Run.Judge(); judged != v.Run.Verdict {
		v.damaged(runFile, "has the verdict %s, but its content supports %s%s", v.Run.Verdict, judged, because(v.Run.Doubts()))
	}
}

func (v *verifier) checkScenario(summary Summary) {
	path := summary.Scenario + scenarioSuffix
	s, err := readDocument(v, path, scenarioSchema)
	if err != nil {
		return
	}
	v.Scenarios = append(v.Scenarios, s)
	if s.Scenario != summary.Scenario {
		v.damaged(path, "holds the evidence of another scenario, %q", s.Scenario)
	}
	if judged := s.Judge(); judged != s.Verdict {
		v.damaged(path, "has the verdict %s, but its checks support %s%s", s.Verdict, judged, because(s.Doubts()))
	}
	if summary.Verdict != s.Verdict || summary.Seconds != s.Seconds {
		v.damaged(runFile, "gives %s after %g s, but %s gives %s after %g s", summary.Verdict, summary.Seconds, path, s.Verdict, s.Seconds)
	}
}

func because(doubts []string) string {
	if len(doubts) == 0 {
		return ""
	}
	return " (" + strings.Join(doubts, "; ") + ")"
}

// checkAttempt holds the run to what its attempt announced before any result was known.
func (v *verifier) checkAttempt() {
	data, err := v.read(chainCopy, maxChainSize)
	if err != nil {
		return
	}
	c, err := parseChain(data)
	if err != nil {
		v.damaged(chainCopy, "%v", err)
		return
	}
	v.chain = data
	start, started := c.starts[v.Run.ID]
	if !started {
		v.damaged(chainCopy, "has no start record for the run %q", v.Run.ID)
		return
	}
	if _, ended := c.ends[v.Run.ID]; ended {
		v.damaged(chainCopy, "ends this attempt before its run was sealed")
	}
	if err := checkImage(start, v.Run); err != nil {
		v.damaged(runFile, "%v", err)
	}
	for _, name := range start.Scenarios {
		ran := slices.ContainsFunc(v.Run.Scenarios, func(s Summary) bool { return s.Scenario == name })
		if !ran && !slices.Contains(v.Run.NotRun, name) {
			v.damaged(name+scenarioSuffix, "was dropped: %s says that the run set out to include it", chainCopy)
		}
	}
	same := func(a, b Outcome) bool { return a.ID == b.ID && a.Verdict == b.Verdict && a.Started.Equal(b.Started) }
	if !slices.EqualFunc(v.Run.Earlier, c.earlier(v.Run.ID), same) {
		v.damaged(runFile, "does not list the earlier attempts that %s shows", chainCopy)
	}
}
