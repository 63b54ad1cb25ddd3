package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

func newSubjectCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "subject",
		Short: "Write or check the profile of an operator",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return exit(exitUsage, errors.New("give a command: init or check"))
		},
	}
	cmd.AddCommand(newSubjectInitCommand(s), newSubjectCheckCommand(s))
	return cmd
}

func newSubjectCheckCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PROFILE",
		Short: "Validate a profile, and say which scenarios it supports",
		Long: `Validate a profile and its manifests, and say which scenarios it supports and why not the others.
It needs no cluster and fetches no image.

Exits 0 when the profile is valid and supports a scenario, 2 when it is not valid, and 3 when it supports none.`,
		Args: cobra.ExactArgs(1),
	}
	out := addOutputFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if args[0] == "" {
			return exit(exitUsage, errors.New("the profile's name is empty"))
		}
		loaded, err := subject.Load(args[0])
		if err != nil {
			return exit(exitUsage, err)
		}
		result := supportOf(args[0], loaded)
		if err := out.print(s.Out, result, fmt.Sprintf("%s is valid.\n\n%s", args[0], result.text())); err != nil {
			return err
		}
		if !slices.ContainsFunc(result.Scenarios, func(sc scenarioSupport) bool { return sc.Supported }) {
			return exit(exitNoVerdict, errors.New("the profile supports no scenario"))
		}
		return nil
	}
	return cmd
}

// support is what can be run with a profile.
type support struct {
	Profile        string            `json:"profile"`
	Name           string            `json:"name"`
	StandIns       bool              `json:"standIns"`
	SideBySide     bool              `json:"sideBySide"`
	DeletesVolumes bool              `json:"deletesVolumes"`
	Operations     []string          `json:"operations"`
	Scenarios      []scenarioSupport `json:"scenarios"`
}

type scenarioSupport struct {
	Name      string `json:"name"`
	Supported bool   `json:"supported"`
	Reason    string `json:"reason,omitempty"`
}

func supportOf(path string, s *subject.Subject) support {
	result := support{
		Profile: path, Name: s.Name, StandIns: s.StandIns, SideBySide: s.Install.SideBySide(), DeletesVolumes: s.DeletesVolumes(),
		Operations: append([]string{}, slices.Sorted(maps.Keys(s.Operations))...),
	}
	for _, sc := range scenarios.Builtin() {
		entry := scenarioSupport{Name: sc.Name, Supported: true}
		if why := fixture.Unsupported(s, sc); why != nil {
			entry.Supported, entry.Reason = false, strings.TrimPrefix(why.Error(), errors.ErrUnsupported.Error()+": ")
		}
		result.Scenarios = append(result.Scenarios, entry)
	}
	return result
}

func (r support) text() string {
	var text strings.Builder
	for _, sc := range r.Scenarios {
		if sc.Supported {
			fmt.Fprintf(&text, "  %-16s supported\n", sc.Name)
		} else {
			fmt.Fprintf(&text, "  %-16s skipped: %s\n", sc.Name, sc.Reason)
		}
	}
	fmt.Fprintf(&text, "\nOperations: %s. A supported scenario skips each check that needs another.\n", strings.Join(r.Operations, ", "))
	if r.StandIns {
		text.WriteString("The pods are stand-ins: no data is checked, and the gate refuses the run unless its policy allows them.\n")
	}
	if !r.DeletesVolumes {
		text.WriteString("The resource does not use .DeleteVolumes. If the operator can delete claims with their database, " +
			"ask for that there: otherwise no scenario sees it delete the wrong ones.\n")
	}
	if !r.SideBySide {
		text.WriteString("The operator can run only once in a cluster, so scenarios take turns.\n")
	}
	return text.String()
}
