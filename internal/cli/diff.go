package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/host/choice"
	"github.com/assay/assay/internal/release/diff"
	"github.com/assay/assay/internal/release/verify"
)

func newDiffCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff RUN RUN",
		Short: "Compare the evidence of two runs",
		Long: `Verify two runs, and show what changed from the first to the second: verdicts, images, the profile,
the harness and the cluster, and the figures of outages and latency.

  assay diff last-release.zip out/latest -o markdown

RUN is a folder or an archive, as for 'assay verify'. No signature is checked.

Exits 0 whatever changed. If either run's evidence is rejected, it prints no comparison and exits 1.`,
		Args: cobra.ExactArgs(2),
	}
	out := output{choice.Output(cmd.Flags(), "text", "markdown", "json")}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var runs []verify.Result
		var rejected string
		for _, path := range args {
			v, err := verify.Run(path)
			if err != nil {
				return exit(exitUsage, err)
			}
			defer v.Close()
			if runs = append(runs, v); !v.Intact() {
				rejected += newVerifyResult(v).text()
			}
		}
		if rejected != "" {
			return exit(exitRejected, errors.New(strings.TrimSpace(rejected)))
		}
		d := diff.Compare(runs[0], runs[1])
		if *out.format == "markdown" {
			return out.print(s.Out, d, d.Markdown())
		}
		return out.print(s.Out, d, d.Text())
	}
	return cmd
}
