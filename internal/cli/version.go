package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/version"
)

func newVersionCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	out := addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		v := struct {
			Version        string `json:"version"`
			Go             string `json:"go"`
			EvidenceFormat int    `json:"evidenceFormat"`
		}{version.Number, runtime.Version(), evidence.FormatVersion}
		return out.print(s.Out, v, fmt.Sprintf("assay %s (%s, evidence format %d)\n", v.Version, v.Go, v.EvidenceFormat))
	}
	return cmd
}
