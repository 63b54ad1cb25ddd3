//go:build linux && !audit

package cli

import "github.com/spf13/cobra"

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
