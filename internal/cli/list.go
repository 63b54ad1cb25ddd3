package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios"
)

func newListCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the scenarios and their checks", Args: cobra.NoArgs}
	out := addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		type entry struct {
			Name    string   `json:"name"`
			Summary string   `json:"summary"`
			Checks  []string `json:"checks"`
		}
		var entries []entry
		var text strings.Builder
		for _, sc := range scenarios.Builtin() {
			entries = append(entries, entry{sc.Name, sc.Summary, slices.Concat(sc.Checks, evidence.GenericChecks())})
			fmt.Fprintf(&text, "%s: %s\n  %s\n\n", sc.Name, sc.Summary, strings.Join(sc.Checks, "\n  "))
		}
		fmt.Fprintf(&text, "Every scenario also gets:\n  %s\n", strings.Join(evidence.GenericChecks(), "\n  "))
		return out.print(s.Out, entries, text.String())
	}
	return cmd
}
