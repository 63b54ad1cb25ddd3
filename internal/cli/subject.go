package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/run/runflags"
	"github.com/assay/assay/internal/subject"
)

// errNoProfile keeps an unset shell variable from meaning the built-in profile.
var errNoProfile = exit(exitUsage, errors.New("the profile's name is empty"))

func newSubjectCheckCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PROFILE",
		Short: "Validate a profile, and list the scenarios that it supports",
		Long: `Validate a profile without a cluster, and list the scenarios that it supports.

  assay subject check profile.yaml --strict --set tlsMode=requireTLS

It warns of resources and expressions that do not match their CRDs, and of missing local images.
Exits 0 if the profile is valid, 2 if it is not, and 3 if it supports no scenario.`,
		Args: cobra.ExactArgs(1),
	}
	var set []string
	runflags.Variables(cmd.Flags(), &set)
	strict := cmd.Flags().Bool("strict", false, "exit 2 if there is a warning")
	out := addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if args[0] == "" {
			return errNoProfile
		}
		loaded, err := subject.Load(args[0], set...)
		if err != nil {
			return exit(exitUsage, err)
		}
		result, err := supportOf(args[0], loaded)
		if err != nil {
			return exit(exitUsage, err)
		}
		if err := out.print(s.Out, result, result.headline()+result.text()); err != nil {
			return err
		}
		if *strict && len(result.Warnings) > 0 {
			return exit(exitUsage, errors.New("--strict: the profile has "+result.warningCount()))
		}
		if !slices.ContainsFunc(result.Scenarios, func(sc scenarioSupport) bool { return sc.Supported }) {
			return exit(exitNoVerdict, errors.New("the profile supports no scenario"))
		}
		return nil
	}
	return cmd
}
