package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/preflight"
)

type scratchFlags struct {
	dir   string
	least preflight.Size
}

func addScratchFlags(cmd *cobra.Command) *scratchFlags {
	f := &scratchFlags{least: preflight.DefaultMinScratch}
	cmd.Flags().StringVar(&f.dir, "scratch", lab.DefaultScratch, "the folder in which the lab keeps its images and volumes, and any run its logs")
	cmd.Flags().Var(&f.least, "min-scratch", "refuse to run with less free space there, or on a node of another cluster")
	return f
}

func newPreflightCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "preflight",
		Short:   "Check that this machine, and a cluster to attach to, can carry a run",
		Example: "  sudo assay preflight\n  assay preflight --cluster attach --context staging --subject subject.yaml",
		Args:    cobra.NoArgs,
	}
	scratch, cluster, out := addScratchFlags(cmd), addClusterFlags(cmd), addOutputFlag(cmd)
	profile := addProfileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		o := run.Options{Scratch: scratch.dir, MinScratch: int64(scratch.least)}
		if o.Target, err = cluster.target(); err == nil {
			o.Subject, err = profile.load(o.Target)
		}
		if err != nil {
			return exit(exitUsage, err)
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
