package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cli/progress"
	"github.com/assay/assay/internal/fault"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
)

// runFlags are the flags of every command that makes a run.
type runFlags struct {
	cmd     *cobra.Command
	streams Streams
	// given holds the flags that are options as they stand.
	given   run.Options
	scratch *scratchFlags
	cluster *clusterFlags
	profile *profileFlags
	suite   *suiteFlags
	signing *signFlags
	out     *output
	// shard is for the command to apply, to whatever it runs.
	shard  shard
	record string
}

func addRunFlags(cmd *cobra.Command, s Streams) *runFlags {
	f := &runFlags{cmd: cmd, streams: s, scratch: addScratchFlags(cmd), signing: addSignFlags(cmd), out: addOutputFlag(cmd)}
	f.cluster, f.profile, f.suite = addClusterFlags(cmd).withImages(), addProfileFlags(cmd), addSuiteFlags(cmd)
	flags, o := cmd.Flags(), &f.given
	flags.StringVar(&o.OperatorImage, "operator-image", "", "a registry reference, OCI layout or archive to qualify in place of the profile's image")
	flags.StringVar(&f.record, "provenance", "", "the record that 'assay patch' wrote for the operator image, to seal into the evidence")
	flags.StringVar(&o.Lab, "lab", "", "use the running lab of this name instead of starting one")
	flags.StringVar(&o.Out, "out", "out", "the folder that holds the evidence of all runs")
	flags.IntVar(&o.Parallel, "parallel", 4, "the most scenarios or plans to run at once; scaling, chaos and stale-apiserver count twice")
	flags.Var(&f.shard, "shard", "run only part I of N of the scenarios; 'assay gate' joins the parts")
	flags.Uint64Var(&o.Seed, "seed", 0, "the seed of all random choices (default: a new one)")
	flags.DurationVar(&o.Timeout, "timeout", time.Hour, "stop the run, without a verdict, after this long")
	flags.BoolVar(&o.Keep, "keep", false, "leave the cluster and the scenarios' namespaces for inspection")
	flags.StringVar((*string)(&o.StaleBy), "stale-by", "", "what serves a stale view: apiserver or proxy (default: apiserver in the lab)")
	flags.Var(&o.Faults, "faults", "what makes kills and partitions: assay, or chaos-mesh on a cluster that has it")
	return f
}

// options returns all but the scenarios. Its errors carry their exit code.
func (f *runFlags) options() (run.Options, error) {
	o := f.given
	if err := f.resolve(&o); err != nil {
		return o, exit(exitUsage, err)
	}
	return o, nil
}

func (f *runFlags) resolve(o *run.Options) (err error) {
	switch {
	case o.Faults == fault.ByChaosMesh && f.cluster.given.Cluster != run.Attach && o.Lab == "":
		return errors.New("--faults chaos-mesh: a cluster that the run makes has no Chaos Mesh; name one that has, with --cluster attach or --lab")
	case o.Parallel < 1:
		return fmt.Errorf("--parallel %d: give 1 or more", o.Parallel)
	case o.Timeout <= 0:
		return fmt.Errorf("--timeout %s: give a positive duration", o.Timeout)
	}
	if o.Target, err = f.cluster.target(); err != nil {
		return err
	}
	if !f.cmd.Flags().Changed("seed") {
		o.Seed = uint64(rand.Uint32())
	}
	if o.StaleBy, err = staleview.Choose(o.StaleBy, o.OnLab()); err != nil {
		return fmt.Errorf("--stale-by: %w", err)
	}
	o.Scratch, o.MinScratch = f.scratch.dir, int64(f.scratch.least)
	if f.cmd.Flags().Changed("provenance") {
		record, err := evidence.ReadProvenance(f.record)
		if err != nil {
			return fmt.Errorf("--provenance: %w", err)
		}
		o.Provenance = &record
	}
	if o.Signer, err = f.signing.signer(); err != nil {
		return err
	}
	if o.Subject, err = f.profile.load(o.Target); err != nil {
		return err
	}
	return f.suite.resolve(o)
}

// run makes the run and prints its result. The error carries the exit code.
func (f *runFlags) run(ctx context.Context, o run.Options) error {
	result, err := f.execute(ctx, o)
	if result == nil {
		return err
	}
	err = errors.Join(err, f.out.print(f.streams.Out, result, report.Summary(result.Dir, result.Run, result.Scenarios)))
	return verdictExit(result.Run.Verdict, err)
}

// execute makes the run, showing its progress. Without a result, the error carries the exit code.
func (f *runFlags) execute(ctx context.Context, o run.Options) (*run.Result, error) {
	printWarnings(f.streams.Err, o)
	display := progress.New(f.streams.Err)
	o.Progress = display
	result, err := run.Run(ctx, o)
	display.Close()
	if result == nil {
		return nil, startExit(err)
	}
	return result, errors.Join(err, f.signing.upload(ctx, result.Dir, o.Signer))
}

// startExit gives its exit code to what kept a run from starting.
func startExit(err error) error {
	switch {
	case errors.As(err, new(run.InputError)):
		return exit(exitUsage, err)
	case errors.As(err, new(image.Rejection)):
		return imageExit(err)
	}
	return err
}

// verdictExit gives err, which may be nil, the exit code of a verdict.
func verdictExit(verdict evidence.Verdict, err error) error {
	switch verdict {
	case evidence.Pass:
		return err
	case evidence.Fail:
		return exit(exitRejected, err)
	}
	return exit(exitNoVerdict, err)
}
