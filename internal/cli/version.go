package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/host/version"
)

type versionResult struct {
	Version        string `json:"version"`
	Go             string `json:"go"`
	EvidenceFormat int    `json:"evidenceFormat"`
}

func thisVersion() versionResult {
	return versionResult{version.Number, runtime.Version(), evidence.FormatVersion}
}

func (v versionResult) text() string {
	return fmt.Sprintf("assay %s (%s, evidence format %d)\n", v.Version, v.Go, v.EvidenceFormat)
}

func newVersionCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	out := addOutputFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error { return out.print(s.Out, thisVersion(), thisVersion().text()) }
	return cmd
}
