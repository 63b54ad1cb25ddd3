//go:build linux && !audit

package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/explore"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/release/report"
	"github.com/assay/assay/internal/run"
	"github.com/assay/assay/internal/subject/workload"
)

func newExploreCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore [WORKLOAD...]",
		Short: "Search for stale-state and crash bugs that no scenario stages",
		Long: "Run the named workloads, or all that the profile allows, without a fault. Derive plans from what the\n" +
			"operator read and wrote, and try them, destructive ones first. Each finding is saved as a plan for 'assay replay'.",
		Example:           "  sudo assay explore --operator-image operator.tar --budget 5m",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f, e := addExploreFlags(cmd, s), explore.Options{}
	cmd.Flags().DurationVar(&e.Budget, "budget", 15*time.Minute, "end after this long; only the confirmation of a finding may take longer")
	cmd.Flags().BoolVar(&e.FailFast, "fail-fast", false, "begin no plan after the first finding")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		o, err := f.Options()
		if err != nil {
			return exit(exitUsage, err)
		}
		if e.Budget <= 0 || e.Budget >= o.Timeout {
			return exit(exitUsage, fmt.Errorf("--budget %s: give a positive duration below the --timeout of %s", e.Budget, o.Timeout))
		}
		if e.Workloads, err = selectWorkloads(explore.Workloads(o.Subject), names); err != nil {
			return exit(exitUsage, err)
		}
		whole := []string{e.Name()}
		for _, w := range e.Workloads {
			whole = append(whole, w.Name)
		}
		o.Shard = f.Shard.Record(whole)
		return f.explore(cmd.Context(), o, e)
	}
	return cmd
}

// addExploreFlags hides --keep, which is still parsed so that its refusal can say why.
func addExploreFlags(cmd *cobra.Command, s Streams) *runFlags {
	f := addRunFlags(cmd, s)
	cmd.Flags().Lookup("keep").Hidden = true
	return f
}

func selectWorkloads(all []workload.Workload, names []string) ([]workload.Workload, error) {
	var known []string
	for _, w := range all {
		known = append(known, w.Name)
	}
	if len(known) == 0 {
		return nil, errors.New("the profile has nothing to explore: give it the operation create with delete or scale, or workloads of its own")
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no workload %q; did you mean %q? The workloads are %s", name, strictyaml.Nearest(name, known), strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(w workload.Workload) bool { return len(names) > 0 && !slices.Contains(names, w.Name) }), nil
}

func newReplayCommand(s Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replay PLAN",
		Short:   "Run one plan of 'assay explore' again",
		Long:    "Run the plan's steps twice without its fault, and once with it; or four times, if it has no fault.\nExit 1 while the bug is there, 0 once it is fixed, and 3 if the trigger never fired.",
		Example: "  sudo assay replay out/latest/explore/findings/NAME.yaml --operator-image fixed.tar",
		Args:    cobra.ExactArgs(1),
	}
	f := addExploreFlags(cmd, s)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o, err := f.Options()
		if err != nil {
			return exit(exitUsage, err)
		}
		if f.Shard.Count > 1 {
			return exit(exitUsage, fmt.Errorf("--shard %s: one plan cannot be split", &f.Shard))
		}
		p, err := planfile.Read(args[0], o.Subject.OperationNames())
		if err != nil {
			return exit(exitUsage, err)
		}
		if err := o.Subject.TrySteps(planfile.Workload(p)); err != nil {
			return exit(exitUsage, fmt.Errorf("%s: %w", args[0], err))
		}
		return f.explore(cmd.Context(), o, explore.Options{Replay: &p})
	}
	return cmd
}

// explored is a run's result with the files of its findings.
type explored struct {
	*run.Result
	Findings []string `json:"findings"`
}

func (f *runFlags) explore(ctx context.Context, o run.Options, e explore.Options) error {
	if o.Keep {
		return exit(exitUsage, errors.New("--keep would leave every trial's database running; leave it out, and read the trials' traces and logs in the evidence"))
	}
	e.Shard = o.Shard
	o.Explore, o.Requested = &e, true
	result, err := f.execute(ctx, o)
	if result == nil {
		return err
	}
	out, text := explored{Result: result, Findings: []string{}}, report.Summary(result.Dir, result.Run, result.Scenarios)
	for _, s := range result.Scenarios {
		counts := map[string]float64{}
		for _, m := range s.Measurements {
			counts[m.Name] = m.Value
		}
		text += fmt.Sprintf("Plans: %.0f tried, %.0f pruned, %.0f left\n", counts[explore.Tried], counts[explore.Pruned], counts[explore.Left])
	}
	for _, file := range result.Run.Files {
		if strings.HasPrefix(file.Path, e.Name()+"/"+explore.FindingsDir+"/") {
			out.Findings = append(out.Findings, filepath.Join(result.Dir, file.Path))
			text += "Finding: " + filepath.Join(result.Dir, file.Path) + "\n"
		}
	}
	return verdictExit(result.Run.Verdict, errors.Join(err, f.out.print(f.streams.Out, out, text)))
}
