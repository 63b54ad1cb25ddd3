//go:build linux && !audit

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/run/runflags"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios"
	"github.com/spf13/cobra"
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

// support is what can be run with a profile.
type support struct {
	Profile        string            `json:"profile"`
	Name           string            `json:"name"`
	StandIns       bool              `json:"standIns"`
	SideBySide     bool              `json:"sideBySide"`
	DeletesVolumes bool              `json:"deletesVolumes"`
	Operations     []string          `json:"operations"`
	Scenarios      []scenarioSupport `json:"scenarios"`
	Suite          int               `json:"suite"`
	Declarations   []declared        `json:"declarations"`
	Warnings       []subject.Warning `json:"warnings"`
	Engine         string            `json:"engine"`
	Promise        evidence.Promise  `json:"promise,omitzero"`
}

type declared struct {
	Name   string `json:"name"`
	Means  string `json:"means"`
	Reason string `json:"reason"`
}

type scenarioSupport struct {
	Name      string `json:"name"`
	Supported bool   `json:"supported"`
	Reason    string `json:"reason,omitempty"`
}

func supportOf(path string, s *subject.Subject) (support, error) {
	list, err := run.ScenariosOf(s)
	if err != nil {
		return support{}, fmt.Errorf("%s: %w", path, err)
	}
	result := support{
		Profile: path, Name: s.Name, StandIns: s.StandIns, SideBySide: s.Install.SideBySide(), DeletesVolumes: s.DeletesVolumes(),
		Operations: append([]string{}, slices.Sorted(maps.Keys(s.Operations))...),
		Suite:      cmp.Or(s.Suite, 1), Declarations: []declared{}, Warnings: s.Warnings(), Engine: s.EngineName(), Promise: s.Promise(),
	}
	for _, name := range slices.Sorted(maps.Keys(s.Declares)) {
		d, _ := declaration.Named(name) // loading refuses any other
		result.Declarations = append(result.Declarations, declared{name, d.Means, s.Declares[name]})
	}
	for _, sc := range list {
		entry := scenarioSupport{Name: sc.Name, Supported: true}
		if why := fixture.Misfit(s, sc); why != nil {
			entry.Supported, entry.Reason = false, strings.TrimPrefix(why.Error(), errors.ErrUnsupported.Error()+": ")
		}
		result.Scenarios = append(result.Scenarios, entry)
	}
	return result, nil
}

func (r support) warningCount() string { return english.Plural(len(r.Warnings), "warning", "") }

func (r support) headline() string {
	if len(r.Warnings) == 0 {
		return r.Profile + " is valid.\n\n"
	}
	return fmt.Sprintf("%s loads, with %s:\n%s\n", r.Profile, r.warningCount(), r.warningLines())
}

func (r support) warningLines() string {
	var text strings.Builder
	for _, w := range r.Warnings {
		fmt.Fprintf(&text, "  %s\n", w)
	}
	return text.String()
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
	fmt.Fprintf(&text, "\nOperations: %s. Checks that need any other operation are skipped.\n", strings.Join(r.Operations, ", "))
	if r.Suite < scenarios.NewestSuite {
		fmt.Fprintf(&text, "The profile uses suite %d, so newer checks do not run. To run them, write \"suite: %d\" in the profile.\n", r.Suite, scenarios.NewestSuite)
	}
	if r.Promise.IsAsynchronous() {
		fmt.Fprintf(&text, "The engine is %s, with asynchronous replication: the failovers of a scenario may lose up to %s.\n",
			r.Engine, english.Plural(r.Promise.MaxLostWrites, "confirmed write", ""))
	} else if r.Promise.Replication != "" {
		fmt.Fprintf(&text, "The engine is %s, with synchronous replication: any lost confirmed write is a failure.\n", r.Engine)
	}
	for _, d := range r.Declarations {
		fmt.Fprintf(&text, "The profile declares %s: %s Reason: %q\n", d.Name, d.Means, strings.TrimSpace(d.Reason))
	}
	if r.StandIns {
		text.WriteString("The pods are stand-ins: no data is checked, and the gate refuses the run unless its policy allows them.\n")
	}
	if !r.DeletesVolumes {
		text.WriteString("The resource does not use .DeleteVolumes. If the operator can delete a database's PVCs along with it, " +
			"use that value to turn this on. Otherwise no scenario can catch the operator deleting the wrong PVCs.\n")
	}
	if !r.SideBySide {
		text.WriteString("A cluster can hold only one instance of this operator, so scenarios run one at a time.\n")
	}
	return text.String()
}
