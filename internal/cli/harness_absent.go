package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// absentCommands keep the names of what the audit build lacks, so that they do not read as mistyped.
func absentCommands() (absent []*cobra.Command) {
	for _, name := range []string{"run", "explore", "replay", "preflight", "list", "setup", "lab", "clean", "orphans", "patch", "subject"} {
		why := fmt.Errorf("'assay %s' needs the Linux amd64 build of Assay; this build only audits evidence and images", name)
		absent = append(absent, &cobra.Command{
			Use: name, Long: why.Error(), Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error { return exit(exitUsage, why) },
		})
	}
	return absent
}
