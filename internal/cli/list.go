package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/catalog"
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
			// Expects says when each check passes.
			Expects map[string]string `json:"expects"`
		}
		var entries []entry
		var text strings.Builder
		for _, sc := range scenarios.Builtin() {
			e := entry{sc.Name, sc.Summary, slices.Concat(sc.Checks, evidence.GenericChecks()), map[string]string{}}
			for _, id := range e.Checks {
				e.Expects[id] = catalog.Expects(id)
			}
			entries = append(entries, e)
			fmt.Fprintf(&text, "%s: %s\n  %s\n\n", sc.Name, sc.Summary, strings.Join(sc.Checks, "\n  "))
		}
		fmt.Fprintf(&text, "Every scenario also gets:\n  %s\n", strings.Join(evidence.GenericChecks(), "\n  "))
		return out.print(s.Out, entries, text.String())
	}
	return cmd
}
