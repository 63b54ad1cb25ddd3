//go:build linux && !audit

package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/runflags"
	"github.com/assay/assay/internal/subject/tryout"
)

func newSubjectTryCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try PROFILE",
		Short: "Create one database, and test each field of a profile on it",
		Long: `Create one database in a lab, test each field of the profile on it, and suggest a fix for each wrong one.

  sudo assay lab up > kubeconfig
  sudo assay subject try profile.yaml --lab default

It writes no evidence. Exits 0 if no field is wrong, 1 if one is, 2 if the profile is not valid, and
3 if it could not finish.`,
		Args: cobra.ExactArgs(1),
	}
	r, out, flags := run.NewRequest(), addOutputFlag(cmd), cmd.Flags()
	runflags.Lab(flags, r)
	runflags.OperatorImage(flags, r)
	runflags.Optional(flags, flags.StringVar, &r.Lab, "lab", "use the running lab with this name, and keep the database for the next try")
	flags.BoolVar(&r.Keep, "keep", false, "keep the new lab and its database")
	flags.DurationVar(&r.Timeout, "timeout", 30*time.Minute, "stop after this long")
	remove := flags.Bool("remove", false, "delete the database and the operator from the lab at the end")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if r.Profile = args[0]; r.Profile == "" {
			return errNoProfile
		}
		o, err := r.ForTry()
		if err != nil {
			return exit(exitUsage, err)
		}
		if err := takeCharge(cmd.Context()); err != nil {
			return err
		}
		o.Progress = s.Err
		findings, err := run.Try(cmd.Context(), o, *remove)
		if len(findings) == 0 {
			return startExit(err)
		}
		result := tryResult{findings}
		if err = errors.Join(err, out.print(s.Out, result, result.text())); err == nil && result.count(tryout.Wrong) > 0 {
			return exit(exitRejected, nil)
		}
		return err
	}
	return cmd
}

type tryResult struct {
	Fields []tryout.Finding `json:"fields"`
}

func (r tryResult) count(state tryout.State) int {
	return len(slices.DeleteFunc(slices.Clone(r.Fields), func(f tryout.Finding) bool { return f.State != state }))
}

func (r tryResult) text() string {
	const indent = "           "
	var text strings.Builder
	for _, f := range r.Fields {
		fmt.Fprintf(&text, "%-10s %s: %s\n", f.State, report.Terminal(f.Field), strings.ReplaceAll(report.Lines(f.Saw), "\n", "\n"+indent+"  "))
		if f.Hint != "" {
			fmt.Fprintf(&text, "%shint: %s\n", indent, strings.ReplaceAll(report.Lines(f.Hint), "\n", "\n"+indent+"      "))
		}
	}
	fmt.Fprintf(&text, "\n%d ok, %d wrong, %d not tried\n", r.count(tryout.OK), r.count(tryout.Wrong), r.count(tryout.NotTried))
	return text.String()
}
