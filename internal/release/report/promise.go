package report

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/assay/assay/evidence"
)

// Promised says in a line, which still needs escaping, which promise the scenarios were judged by and what
// they lost under it. It is empty for a run that names no promise, as none of MongoDB does.
func Promised(run evidence.Run, scenarios []evidence.Scenario) string {
	start := fmt.Sprintf("The engine is %s, and the promise that was judged is %s replication", run.EngineName(), run.Promise.Replication)
	switch run.Promise.Replication {
	case "":
		return ""
	case evidence.Asynchronous:
		return fmt.Sprintf("%s: the failovers of a scenario may lose up to %s, and %s.",
			start, english.Plural(run.Promise.MaxLostWrites, "confirmed write", ""), lostInAll(scenarios))
	}
	return start + ": any lost confirmed write is a failure."
}

func lostInAll(scenarios []evidence.Scenario) string {
	var parts []string
	total, measured := 0.0, false
	for _, s := range scenarios {
		for _, m := range s.Measurements {
			if m.Name != evidence.LostAtFailover {
				continue
			}
			if total, measured = total+m.Value, true; m.Value > 0 {
				parts = append(parts, fmt.Sprintf("%.0f in %s", m.Value, s.Scenario))
			}
		}
	}
	switch {
	case !measured:
		return "no scenario counted them"
	case total == 0:
		return "they lost none"
	}
	return fmt.Sprintf("they lost %.0f (%s)", total, strings.Join(parts, ", "))
}
