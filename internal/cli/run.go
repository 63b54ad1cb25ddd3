package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/progress"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/staleview"
	"github.com/assay/assay/internal/strictyaml"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

type runFlags struct {
	runner.Options
	scratch *scratchFlags
	signing *signFlags
	shard   shard
	profile string
	cluster string
	record  string
}

func newRunCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:       "run [SCENARIO...]",
		Short:     "Qualify an operator image and write the evidence",
		Long:      "Run the named scenarios, or all of them, and write the evidence.",
		ValidArgs: scenarioNames(),
	}
	f := runFlags{scratch: addScratchFlags(cmd), signing: addSignFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.profile, "subject", "", "the operator's profile (default: the built-in operator)")
	flags.StringVar(&f.OperatorImage, "operator-image", "", "a registry reference, OCI layout or archive to qualify in place of the profile's image")
	flags.StringVar(&f.record, "provenance", "", "the record that 'assay patch' wrote for the operator image, to seal into the evidence")
	flags.StringVar(&f.cluster, "cluster", "lab", "the kind of cluster to run on")
	flags.StringVar(&f.Lab, "lab", "", "use the running lab of this name instead of starting one")
	flags.StringVar(&f.Out, "out", "out", "the folder that holds the evidence of all runs")
	flags.IntVar(&f.Parallel, "parallel", 4, "the most scenarios to run at once")
	flags.Var(&f.shard, "shard", "run only part I of N of the scenarios; 'assay gate' joins the parts")
	flags.Uint64Var(&f.Seed, "seed", 0, "the seed of all random choices (default: a new one)")
	flags.DurationVar(&f.Timeout, "timeout", time.Hour, "stop the run, without a verdict, after this long")
	flags.BoolVar(&f.Keep, "keep", false, "leave the lab and the scenarios' namespaces for inspection")
	flags.StringVar((*string)(&f.StaleBy), "stale-by", "", "what serves a stale view: apiserver or proxy (default: apiserver in the lab)")
	out := addOutputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if !flags.Changed("seed") {
			f.Seed = uint64(rand.Uint32())
		}
		if err := f.resolve(names); err != nil {
			return exit(exitUsage, err)
		}
		if flags.Changed("provenance") {
			record, err := evidence.ReadProvenance(f.record)
			if err != nil {
				return exit(exitUsage, fmt.Errorf("--provenance: %w", err))
			}
			f.Provenance = &record
		}
		display := progress.New(s.Err)
		f.Progress = display
		result, err := runner.Run(cmd.Context(), f.Options)
		display.Close()
		switch {
		case errors.As(err, new(runner.InputError)):
			return exit(exitUsage, err)
		case errors.As(err, new(image.Rejection)):
			return imageExit(err)
		case result == nil:
			return err
		}
		err = errors.Join(err, out.print(s.Out, result, report.Summary(result.Dir, result.Run, result.Scenarios)))
		err = errors.Join(err, f.signing.upload(cmd.Context(), result.Dir, f.Signer))
		switch result.Run.Verdict {
		case evidence.Pass:
			return err
		case evidence.Fail:
			return exit(exitRejected, err)
		}
		return exit(exitNoVerdict, err)
	}
	return cmd
}

func (f *runFlags) resolve(names []string) (err error) {
	switch {
	case f.cluster != "lab":
		return fmt.Errorf("--cluster %s: this release runs only on its own lab; leave the flag out", f.cluster)
	case f.Parallel < 1:
		return fmt.Errorf("--parallel %d: give 1 or more", f.Parallel)
	case f.Timeout <= 0:
		return fmt.Errorf("--timeout %s: give a positive duration", f.Timeout)
	}
	if f.StaleBy, err = staleview.Choose(f.StaleBy, f.cluster == "lab"); err != nil {
		return fmt.Errorf("--stale-by: %w", err)
	}
	f.Scratch, f.MinScratch, f.Requested = f.scratch.dir, int64(f.scratch.least), len(names) > 0
	if f.Scenarios, err = selectScenarios(names); err != nil {
		return err
	}
	if f.Scenarios, err = f.shard.of(f.Scenarios); err != nil {
		return err
	}
	if f.Signer, err = f.signing.signer(); err != nil {
		return err
	}
	f.Subject, err = subject.Load(f.profile)
	return err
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
