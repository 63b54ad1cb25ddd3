package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/scenarios"
)

func newRunCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:       "run [SCENARIO...]",
		Short:     "Qualify an operator image and write the evidence",
		Long:      "Run the named scenarios, or all of the suite's, and write the evidence.",
		ValidArgs: scenarioNames(),
	}
	f := addRunFlags(cmd, s)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		o, err := f.options()
		if err != nil {
			return err
		}
		o.Requested = len(names) > 0
		chosen, err := selectScenarios(o.Suite, names)
		if err == nil {
			err = setScenarios(&o, chosen)
		}
		if err != nil {
			return exit(exitUsage, err)
		}
		if err := f.shard.apply(&o); err != nil {
			return exit(exitUsage, err)
		}
		return f.run(cmd.Context(), o)
	}
	return cmd
}

func scenarioNames() []string {
	var names []string
	for _, s := range catalog.Newest() {
		names = append(names, s.Name)
	}
	return names
}

// selectScenarios returns the named scenarios, or all of the suite's. One that the suite lacks is taken
// from the first that has it.
func selectScenarios(suite int, names []string) ([]scenarios.Scenario, error) {
	known := scenarioNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no scenario %q; did you mean %q? The scenarios are %s",
				name, strictyaml.Nearest(name, known), strings.Join(known, ", "))
		}
	}
	all, err := scenarios.Suite(suite)
	if err != nil || len(names) == 0 {
		return all, err
	}
	var chosen []scenarios.Scenario
	for _, name := range slices.DeleteFunc(known, func(name string) bool { return !slices.Contains(names, name) }) {
		s, inSuite := catalog.Find(all, name)
		if !inSuite {
			if s, err = scenarios.Named(name); err != nil {
				return nil, err
			}
		}
		chosen = append(chosen, s)
	}
	return chosen, nil
}
