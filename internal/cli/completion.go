package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/host/choice"
)

// The flags of text that name a folder, and those that name no path. The rest complete files.
var (
	folderFlags   = []string{"out", "scratch"}
	pathlessFlags = []string{
		"certificate-identity", "certificate-identity-regexp", "certificate-oidc-issuer",
		"container", "context", "deployment", "done", "lab", "members", "name", "namespace", "namespace-env",
		"node-image", "operator-namespace", "registry", "replaced", "resource", "set", "sha256", "to",
	}
)

// addCompletions tells the shell what each flag of cmd and its subcommands takes, unless the flag already does.
func addCompletions(cmd *cobra.Command) {
	if cmd.Use == cmd.Name() { // it takes no argument
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if _, marked := flag.Annotations[cobra.BashCompFilenameExt]; !marked && flag.Value.Type() != "bool" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completionOf(flag)) // it fails for a flag that has one
		}
	})
	for _, member := range cmd.Commands() {
		addCompletions(member)
	}
}

func completionOf(flag *pflag.Flag) cobra.CompletionFunc {
	text := slices.Contains([]string{"string", "stringArray"}, flag.Value.Type())
	switch words := choice.Offered(flag); {
	case len(words) > 0, !text, slices.Contains(pathlessFlags, flag.Name):
		return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	case slices.Contains(folderFlags, flag.Name):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
}
