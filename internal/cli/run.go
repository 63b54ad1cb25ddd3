package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/strictyaml"
	"github.com/assay/assay/scenarios"
)

func newRunCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:       "run [SCENARIO...]",
		Short:     "Qualify an operator image and write the evidence",
		Long:      "Run the named scenarios, or all of them, and write the evidence.",
		ValidArgs: scenarioNames(),
	}
	f := addRunFlags(cmd, s)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		o, err := f.options()
		if err != nil {
			return err
		}
		o.Requested = len(names) > 0
		if o.Scenarios, err = selectScenarios(names); err != nil {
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
	for _, s := range scenarios.Builtin() {
		names = append(names, s.Name)
	}
	return names
}

// selectScenarios returns the named scenarios, or all of them.
func selectScenarios(names []string) ([]scenarios.Scenario, error) {
	known := scenarioNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no scenario %q; did you mean %q? The scenarios are %s",
				name, strictyaml.Nearest(name, known), strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(scenarios.Builtin(), func(s scenarios.Scenario) bool {
		return len(names) > 0 && !slices.Contains(names, s.Name)
	}), nil
}
