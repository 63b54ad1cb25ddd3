package oracle

import (
	"fmt"
	"strings"
)

// Explain tells a finding in Markdown, for a bug report on the given operator image. steps are the
// plan's, in words.
func (r Result) Explain(image string, steps ...string) string {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(fmt.Sprintf(format, args...) + "\n") }
	line("Operator image: %s\n\nSteps:\n", image)
	for i, step := range steps {
		line("%d. %s", i+1, step)
	}
	line("\nFault: %s.\n\nProof: %s.", r.Plan.Fault, r.Proof)
	for _, oracle := range oracles {
		for _, s := range r.Symptoms {
			if s.Oracle == oracle.ID {
				line("\n%s:\n\n- %s", oracle.found, strings.Join(s.Lines, "\n- "))
			}
		}
	}
	line("\nThe same steps without the fault show none of this.")
	switch {
	case len(r.Trials) < 2:
	case r.Shown.By == "apiserver":
		line("It showed in two runs, the second against a stock kube-apiserver whose cache lagged.")
	default:
		line("It showed in two runs.")
	}
	return text.String()
}
