//go:build linux && !audit

package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/run/runflags"
)

func newPreflightCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preflight",
		Short: "Check that this machine and the cluster meet the requirements of a run",
		Long: `Check that this machine and the cluster meet the requirements of a run.

  sudo assay preflight
  assay preflight --cluster attach --context staging --subject subject.yaml`,
		Args: cobra.NoArgs,
	}
	request, out := run.NewRequest(), addOutputFlag(cmd)
	runflags.Preflight(cmd.Flags(), request)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o, err := request.ForPreflight()
		if err != nil {
			return exit(exitUsage, err)
		}
		if err := takeCharge(cmd.Context()); err != nil {
			return err
		}
		readings := run.Preflight(cmd.Context(), o)
		var text strings.Builder
		for _, r := range readings {
			state := "ok"
			if !r.OK {
				state = "refused"
			}
			fmt.Fprintf(&text, "%-8s %-11s %s\n", state, r.Name, report.Lines(r.Observed))
		}
		if err := out.print(s.Out, readings, text.String()); err != nil {
			return err
		}
		return preflight.Refusal(readings)
	}
	return cmd
}
