package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/scenarios"
)

// suiteFlags replace the profile's suite and sizes.
type suiteFlags struct {
	cmd    *cobra.Command
	number int
	sizes  []int
}

func addSuiteFlags(cmd *cobra.Command) *suiteFlags {
	f, flags := &suiteFlags{cmd: cmd}, cmd.Flags()
	flags.IntVar(&f.number, "suite", 0, "the suite of scenarios and checks (default: the profile's, or 1)")
	flags.IntSliceVar(&f.sizes, "sizes", nil, "the sizes that scaling goes through (default: the profile's, or 3,5,7,3)")
	return f
}

// resolve sets the suite and the sizes of options that have their subject.
func (f *suiteFlags) resolve(o *run.Options) error {
	source := "the profile's suite"
	if o.Suite = cmp.Or(o.Subject.Suite, 1); f.cmd.Flags().Changed("suite") {
		source, o.Suite = "--suite", f.number
	}
	if _, err := scenarios.Suite(o.Suite); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if source, o.Sizes = "the profile's sizes", f.sizes; o.Sizes != nil {
		source = "--sizes"
	}
	if _, err := scenarios.WithSizes(nil, o.SizesInForce()); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// adopt gives a run the scenarios of a Go program, and with them their suite and any sizes of their own.
// The profile's suite does not count, since the program has chosen the checks.
func (f *suiteFlags) adopt(o *run.Options, list []scenarios.Scenario) error {
	o.Suite = f.number
	source := "--suite"
	for _, s := range list {
		if s.Suite != 0 && o.Suite == 0 {
			o.Suite, source = s.Suite, "the scenario "+s.Name
		}
		if s.Suite != 0 && s.Suite != o.Suite {
			return fmt.Errorf("the scenario %s is of suite %d, and %s of suite %d; take all built-in scenarios from scenarios.Suite(%[4]d)", s.Name, s.Suite, source, o.Suite)
		}
	}
	o.Suite = cmp.Or(o.Suite, 1)
	if _, err := scenarios.Suite(o.Suite); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if own := catalog.SizesOf(list); catalog.SizesNote(own) != "" && !slices.Equal(own, o.SizesInForce()) {
		if o.Sizes != nil {
			return fmt.Errorf("--sizes %s: the scenario scaling was given the sizes %s", catalog.FormatSizes(o.Sizes), catalog.FormatSizes(own))
		}
		o.Sizes = own
	}
	return setScenarios(o, list)
}

// setScenarios gives a run its scenarios, with scaling at the sizes in force.
func setScenarios(o *run.Options, list []scenarios.Scenario) (err error) {
	sizes := o.SizesInForce()
	fits := func() bool { own := catalog.SizesOf(o.Scenarios); return own == nil || slices.Equal(own, sizes) }
	// A program may have wrapped the scenario's Run, which WithSizes replaces.
	if o.Scenarios = list; fits() {
		return nil
	}
	if o.Scenarios, err = scenarios.WithSizes(list, sizes); err == nil && !fits() {
		err = fmt.Errorf("the scenario scaling is not the built-in one, so it cannot take the sizes %s", catalog.FormatSizes(sizes))
	}
	return err
}
