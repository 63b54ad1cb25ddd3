//go:build !linux || audit

package cli

import "github.com/spf13/cobra"

func harnessCommands(Streams) []*cobra.Command { return absentCommands() }
