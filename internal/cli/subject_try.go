package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/cli/progress"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject/tryout"
	"github.com/assay/assay/scenarios"
)

func newSubjectTryCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try PROFILE",
		Short: "Make one database, and test each field of a profile on it",
		Long: `Make one database in a lab, test each field of the profile on it, and give a hint for each that is wrong.
It writes no evidence. On a lab that stays, the next try uses the same database.

Exits 0 when no field is wrong, 1 when one is, 2 when the profile is not valid, and 3 when it could not go on.`,
		Example: "  sudo assay lab up > kubeconfig\n  sudo assay subject try profile.yaml --lab default",
		Args:    cobra.ExactArgs(1),
	}
	var o run.Options
	profile, scratch, out, flags := addVariantFlags(cmd), addScratchFlags(cmd), addOutputFlag(cmd), cmd.Flags()
	flags.StringVar(&o.OperatorImage, "operator-image", "", "a registry reference, OCI layout or archive in place of the profile's image")
	flags.StringVar(&o.Lab, "lab", "", "use the running lab of this name, and leave the database there for the next try")
	flags.BoolVar(&o.Keep, "keep", false, "leave the lab that the try starts, with the database")
	flags.DurationVar(&o.Timeout, "timeout", 30*time.Minute, "stop after this long")
	remove := flags.Bool("remove", false, "take the database and its operator off the lab at the end")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		profile.path, o.Scratch, o.MinScratch = args[0], scratch.dir, int64(scratch.least)
		if err := resolveTry(&o, profile); err != nil {
			return exit(exitUsage, err)
		}
		printWarnings(s.Err, o)
		display := progress.New(s.Err)
		o.Progress = display
		findings, err := run.Try(cmd.Context(), o, *remove)
		display.Close()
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

func resolveTry(o *run.Options, profile *profileFlags) (err error) {
	switch {
	case profile.path == "":
		return errors.New("the profile's name is empty")
	case o.Timeout <= 0:
		return fmt.Errorf("--timeout %s: give a positive duration", o.Timeout)
	}
	if o.Subject, err = profile.load(o.Target); err != nil {
		return err
	}
	if _, ok := o.Subject.Operations[scenarios.OpCreate]; !ok {
		return fmt.Errorf("the profile has no operation %q, so there is no database to try it on", scenarios.OpCreate)
	}
	if _, err := scenarios.WithSizes(nil, o.SizesInForce()); err != nil {
		return fmt.Errorf("the profile's sizes: %w", err)
	}
	return nil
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
