package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// toolBenches are the cases that do not time a scenario or a contest.
var toolBenches = map[string]func(context.Context) error{
	"costs":         benchCosts,
	"cores":         benchCores,
	"judge":         benchJudge,
	"verify":        benchVerify,
	"image-verify":  benchImageVerify,
	"backup-memory": benchBackupMemory,
	"orphans":       benchOrphans,
	"explore":       benchExplore,
}

// runBenches are the arguments of the runs whose every step can be shown.
func runBenches() map[string][]string {
	runs := map[string][]string{"basics": {"standalone", "cluster"}, "five": five, "all": nil}
	for _, name := range catalog.Names() {
		runs[name] = []string{name}
	}
	runs[catalog.Upgrade] = []string{catalog.Upgrade, "--subject", upgradeProfile()}
	return runs
}

// bench times the named cases one after another, each in a lab of its own. Without a name it holds all contests.
func bench(ctx context.Context, names []string) error {
	runs := runBenches()
	known := slices.Concat(slices.Sorted(maps.Keys(runs)), slices.Sorted(maps.Keys(toolBenches)))
	var chosen []contest
	for _, c := range contests {
		if known = append(known, c.name); len(names) == 0 || slices.Contains(names, c.name) {
			chosen = append(chosen, c)
		}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(known, name) }); i >= 0 {
		return fmt.Errorf("there is no case %q; the cases are %s", names[i], strings.Join(known, ", "))
	}
	for _, name := range names {
		var err error
		if args, ok := runs[name]; ok {
			_, _, err = benchRun(ctx, name, args)
		} else if tool := toolBenches[name]; tool != nil {
			err = tool(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(chosen) == 0 {
		return nil
	}
	return benchRelease(ctx, chosen)
}

// benchRun prints every step of a run.
func benchRun(ctx context.Context, name string, args []string) (outcome, cpuLog, error) {
	o, cpu, err := timeAssay(ctx, "run", slices.Concat(args, []string{"--seed=1"})...)
	if err != nil {
		return o, cpu, err
	}
	// The time of a run that went wrong says nothing.
	if o.Run.Verdict != evidence.Pass {
		return o, cpu, fmt.Errorf("it did not pass:\n%s", o.summary())
	}
	printTimes(os.Stdout, name, o, cpu)
	return o, cpu, nil
}

func timeAssay(ctx context.Context, verb string, args ...string) (o outcome, cpu cpuLog, err error) {
	cpu, unlogged := logCPU(func() { o, err = assay(ctx, io.Discard, verb, append(args, "--out", inRepo("out", "bench"))...) })
	return o, cpu, errors.Join(err, unlogged)
}

// printTimes gives each phase the CPU time of the whole machine, so phases that overlap share theirs.
func printTimes(w io.Writer, name string, o outcome, cpu cpuLog) {
	line := func(depth int, label, format string, values ...any) {
		_, _ = fmt.Fprintf(w, "%*s%-*.*s %s\n", 2*depth, "", 60-2*depth, 60-2*depth, label, fmt.Sprintf(format, values...))
	}
	const times = "%7.1f s %7.1f s CPU"
	phase := func(depth int, step evidence.Step) { line(depth, step.Name, times, step.Seconds, cpu.during(step)) }
	line(0, name, times, o.wall.Seconds(), cpu.total())
	for _, step := range o.Run.Steps {
		phase(1, step)
	}
	for _, s := range o.Scenarios {
		phase(1, evidence.Step{Name: s.Scenario, Started: s.Started, Seconds: s.Seconds})
		for _, step := range s.Steps {
			phase(2, step)
		}
	}
	for _, m := range o.Run.Measurements {
		line(1, m.Name, "%7.1f %s", m.Value, m.Unit)
	}
}

// benchExplore tries every plan on the built-in operator. The measurement plans.wall-time-each is its figure.
func benchExplore(ctx context.Context) error {
	o, cpu, err := timeAssay(ctx, "explore", "--budget", "30m")
	if err != nil {
		return err
	}
	if o.Run.Verdict != evidence.Pass {
		return fmt.Errorf("it did not pass:\n%s", o.summary())
	}
	printTimes(os.Stdout, "explore", o, cpu)
	for _, m := range o.Scenarios[0].Measurements {
		fmt.Printf("  %-58s %7.1f %s\n", m.Name, m.Value, m.Unit)
	}
	return nil
}
