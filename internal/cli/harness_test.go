package cli

import (
	"errors"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
)

func TestTheAuditBuildExplainsEachCommandThatItLacks(t *testing.T) {
	absent := absentCommands()
	require.Len(t, absent, len(harnessCommands(Streams{})))
	for _, cmd := range harnessCommands(Streams{}) {
		root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
		root.AddCommand(absent...)
		root.SetArgs([]string{cmd.Name(), "anything", "--subject", "profile.yaml"})
		err := root.Execute()
		require.ErrorContains(t, err, "'assay "+cmd.Name()+"' needs the Linux amd64 build")
		coded, _ := errors.AsType[*exitError](err)
		require.Equal(t, exitUsage, coded.code)
	}
}
