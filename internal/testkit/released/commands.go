package released

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
)

// Commands fails unless root has every command and flag that the file lists, with the same type,
// shorthand and default, and requires no further flag of them.
func Commands(t *testing.T, root *cobra.Command, file string) {
	t.Helper()
	current := commandLines(root)
	was := strings.Split(strings.TrimSpace(snapshot(t, file, strings.Join(current, "\n")+"\n")), "\n")
	assert.Empty(t, commandBreaks(was, current))
}

const requiredFlag = " requires --"

// commandLines gives each fact a line of its own, so that an addition changes no line.
func commandLines(cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	lines := []string{path}
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+" is also "+alias)
	}
	cmd.Flags().AddFlagSet(cmd.LocalFlags())
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("%s --%s %s %q", path, f.Name, f.Value.Type(), f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", path, f.Shorthand, f.Name))
		}
		if slices.Contains(f.Annotations[cobra.BashCompOneRequiredFlag], "true") {
			lines = append(lines, path+requiredFlag+f.Name)
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, commandLines(sub)...)
	}
	return lines
}

func commandBreaks(was, current []string) (breaks []string) {
	for _, line := range was {
		if !strings.Contains(line, requiredFlag) && !slices.Contains(current, line) {
			breaks = append(breaks, "removed or changed: "+line)
		}
	}
	for _, line := range current {
		if path, _, required := strings.Cut(line, requiredFlag); required && slices.Contains(was, path) && !slices.Contains(was, line) {
			breaks = append(breaks, "new: "+line)
		}
	}
	return breaks
}
