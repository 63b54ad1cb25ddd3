package oracle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
)

// Bug is harm that a workload showed with no fault at all.
type Bug struct {
	Workload string
	// Shown is the first trial that showed it. Of the workload's Runs, it showed in Times.
	Shown       *Trial
	Times, Runs int
}

// Bugs returns one for each workload that has any. A plan's trial counts up to its fault.
func (e *Exploration) Bugs() (bugs []Bug) {
	for _, w := range e.Workloads {
		ids := slices.Clone(w.Trials)
		for _, a := range e.Plans {
			if a.Workload == w.Name {
				ids = append(ids, a.Trials...)
			}
		}
		harmed := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return e.Trials[id].Bug == "" || e.Trials[id].Disturbed })
		if len(harmed) > 0 {
			bugs = append(bugs, Bug{w.Name, e.Trials[harmed[0]], len(harmed), len(ids)})
		}
	}
	return bugs
}

// Explain is Result.Explain for a bug that needs no fault.
func (b Bug) Explain(image string, steps ...string) string {
	var text strings.Builder
	text.WriteString(tellSteps(image, steps))
	fmt.Fprintf(&text, "\nFault: none.\n\n- %s\n\nIt showed in %d of the workload's %d runs.\n", b.Shown.Bug, b.Times, b.Runs)
	return text.String()
}

func (e *Exploration) faultFree() evidence.Check {
	var found, doubts []string
	for _, b := range e.Bugs() {
		found = append(found, fmt.Sprintf("%s, in trial %s, with no fault: %s", b.Workload, b.Shown.ID, b.Shown.Bug))
	}
	runs := 0
	for _, w := range e.Workloads {
		before := len(doubts)
		for _, id := range w.Trials {
			if runs++; !e.Trials[id].Sound() {
				doubts = append(doubts, fmt.Sprintf("%s, in trial %s: %s", w.Name, id, e.Trials[id].flaw()))
			}
		}
		if len(w.Trials) < 2 && len(doubts) == before {
			doubts = append(doubts, w.Name+" did not run twice; give a larger --budget, or name fewer workloads")
		}
	}
	if runs == 0 {
		doubts = append(doubts, "no workload ran")
	}
	return verdict(faultFree, fmt.Sprintf("%d workloads did, in %d runs", len(e.Workloads), runs), found, doubts)
}
