package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cluster/lab"
)

type cleanResult struct {
	// Removed names the labs whose leftovers were removed.
	Removed []string `json:"removed"`
}

func newCleanCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove the folders and cgroups of labs that are no longer running",
		Args:  cobra.NoArgs,
	}
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		removed, err := lab.Clean(cmd.Context())
		text := "removed what was left of: " + strings.Join(removed, ", ") + "\n"
		if len(removed) == 0 {
			if err != nil {
				return err
			}
			text, removed = "nothing to remove\n", []string{}
		}
		return errors.Join(err, out.print(s.Out, cleanResult{Removed: removed}, text))
	}
	return cmd
}
