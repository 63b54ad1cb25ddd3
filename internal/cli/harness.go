//go:build linux && !audit

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/host/interrupt"
)

// harnessCommands are those that the audit build lacks.
func harnessCommands(s Streams) []*cobra.Command {
	return []*cobra.Command{
		newRunCommand(s),
		newExploreCommand(s),
		newReplayCommand(s),
		newPreflightCommand(s),
		newListCommand(s),
		newSetupCommand(s),
		newLabCommand(s),
		newCleanCommand(s),
		newOrphansCommand(s),
		newPatchCommand(s),
		group("subject", "Write, check or try the profile of an operator", newSubjectInitCommand(s), newSubjectCheckCommand(s), newSubjectTryCommand(s)),
	}
}

// takeCharge comes between reading a command's input and making what it must clean up or report. From
// here on, a signal only ends ctx, and the command is waited for.
func takeCharge(ctx context.Context) error {
	_, err := interrupt.Hold(ctx)
	return err
}
