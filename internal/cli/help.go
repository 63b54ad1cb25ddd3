package cli

import "github.com/spf13/cobra"

// addHelp adds Cobra's commands help and completion. As they come, they answer a mistyped name with
// the help and exit 0.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = knownTopic
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

func knownTopic(help *cobra.Command, names []string) error {
	topic, rest, err := help.Root().Find(names)
	if err != nil || !topic.HasSubCommands() {
		return err
	}
	return cobra.NoArgs(topic, rest)
}
