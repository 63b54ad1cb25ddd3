//go:build linux && !audit

package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/choice"
	"github.com/assay/assay/internal/run/runflags"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios"
)

func newListCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the scenarios and their checks", Args: cobra.NoArgs}
	out := addOutputFlag(cmd)
	number := cmd.Flags().Int("suite", scenarios.NewestSuite, "the suite to list")
	runflags.OfferSuites(cmd.Flags())
	engine := cmd.Flags().String("engine", evidence.EngineMongoDB, "the engine whose scenarios and checks to list: "+strings.Join(evidence.Engines(), " or "))
	choice.Offer(cmd.Flags(), "engine", evidence.Engines()...)
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := catalog.CheckEngine(*engine); err != nil {
			return exit(exitUsage, fmt.Errorf("--engine: %w", err))
		}
		suite, err := scenarios.SuiteFor(*engine, *number)
		if err != nil {
			return exit(exitUsage, fmt.Errorf("--suite: %w", err))
		}
		type entry struct {
			Name    string   `json:"name"`
			Summary string   `json:"summary"`
			Checks  []string `json:"checks"`
			// Expects says when each check passes.
			Expects map[string]string `json:"expects"`
			// AddedIn has the suite of each check that suite 1 lacks.
			AddedIn map[string]int `json:"addedIn,omitempty"`
		}
		common := slices.Concat(evidence.GenericChecks(), check.RuleIDs(*number))
		var entries []entry
		var text strings.Builder
		for _, sc := range suite {
			e := entry{sc.Name, sc.Summary, slices.Concat(sc.Checks, common), map[string]string{}, map[string]int{}}
			for _, d := range slices.Concat(sc.Definitions, check.CommonChecks(*number)) {
				e.Expects[d.ID] = manualOf(d)
			}
			for _, id := range e.Checks {
				if added := catalog.AddedIn(sc.Name, id); added > 1 {
					e.AddedIn[id] = added
				}
			}
			entries = append(entries, e)
			fmt.Fprintf(&text, "%s: %s\n  %s\n\n", sc.Name, sc.Summary, checkLines(sc.Name, sc.Checks))
		}
		fmt.Fprintf(&text, "Every scenario also gets:\n  %s\n", checkLines("", common))
		return out.print(s.Out, entries, text.String())
	}
	return cmd
}

// checkLines lists checks, and marks those that suite 1 lacks.
func checkLines(scenario string, ids []string) string {
	lines := slices.Clone(ids)
	for i, id := range ids {
		if added := catalog.AddedIn(scenario, id); added > 1 {
			lines[i] = fmt.Sprintf("%s (since suite %d)", id, added)
		}
	}
	return strings.Join(lines, "\n  ")
}

// manualOf says when a check passes, and how a declaration changes that.
func manualOf(check evidence.Definition) string {
	d, changed := declaration.Named(check.Declaration)
	if !changed {
		return check.Manual
	}
	return fmt.Sprintf("%s The check changes if the profile declares `%s`, which says: %s", check.Manual, d.Name, d.Means)
}
