package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/release/verify"
)

var reportFiles = map[string]string{
	"html":     evidence.ReportHTML,
	"markdown": evidence.ReportMarkdown,
	"junit":    evidence.ReportJUnit,
}

func newReportCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Print a run's report from its evidence",
		Long: `Verify a run's evidence and print its report.

  assay report out/latest --format html > report.html

RUN is a folder or an archive, as for 'assay verify'.

Exits 0 even if the run failed. If the evidence is rejected, it prints no report and exits 1.`,
		Args: cobra.ExactArgs(1),
	}
	format := cmd.Flags().String("format", "markdown", "html, markdown or junit")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name, known := reportFiles[*format]
		if !known {
			return exit(exitUsage, fmt.Errorf("unknown --format %q: use html, markdown or junit", *format))
		}
		v, err := verify.Run(args[0])
		if err != nil {
			return exit(exitUsage, err)
		}
		defer v.Close()
		if !v.Intact() {
			return exit(exitRejected, errors.New(strings.TrimSpace(newVerifyResult(v).text())))
		}
		reports, err := report.Render(v.Run, v.Scenarios, v.Files())
		if err != nil {
			return err
		}
		if _, err := s.Out.Write(reports[name]); err != nil || len(v.Disagreements) == 0 {
			return err
		}
		return fmt.Errorf("the report shows the recorded verdicts, but 'assay verify' reaches different ones: %s", v.Versions())
	}
	return cmd
}
