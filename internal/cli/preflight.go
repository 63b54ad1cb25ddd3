package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/preflight"
)

type scratchFlags struct {
	dir   string
	least preflight.Size
}

func addScratchFlags(cmd *cobra.Command) *scratchFlags {
	f := &scratchFlags{least: preflight.DefaultMinScratch}
	cmd.Flags().StringVar(&f.dir, "scratch", lab.DefaultScratch, "the folder in which the lab keeps its images and volumes")
	cmd.Flags().Var(&f.least, "min-scratch", "refuse to run with less free space there")
	return f
}

func newPreflightCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{Use: "preflight", Short: "Check that this machine can carry a run", Args: cobra.NoArgs}
	scratch, out := addScratchFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		readings := preflight.ReadHost(scratch.dir).Judge(int64(scratch.least))
		var text strings.Builder
		for _, r := range readings {
			state := "ok"
			if !r.OK {
				state = "refused"
			}
			fmt.Fprintf(&text, "%-8s %-11s %s\n", state, r.Name, r.Observed)
		}
		if err := out.print(s.Out, readings, text.String()); err != nil {
			return err
		}
		return preflight.Refusal(readings)
	}
	return cmd
}
