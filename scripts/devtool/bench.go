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

type benchCase struct {
	name string
	args []string
	want evidence.Verdict
}

func benchCases() []benchCase {
	cases := []benchCase{
		{"basics", []string{"standalone", "cluster"}, evidence.Pass},
		{"stale-delete", []string{"stale-apiserver", "--operator-image", imageOf("stale-delete")}, evidence.Fail},
	}
	for _, s := range catalog.Newest() {
		if !slices.Contains(cases[0].args, s.Name) {
			cases = append(cases, benchCase{s.Name, []string{s.Name}, evidence.Pass})
		}
	}
	return append(cases,
		benchCase{"five", []string{"standalone", "cluster", "scaling", "recovery", "binding"}, evidence.Pass},
		benchCase{"all", nil, evidence.Pass})
}

// toolBenches are the cases that do not time a built-in scenario.
var toolBenches = map[string]func(context.Context) error{
	"judge":         benchJudge,
	"verify":        benchVerify,
	"image-verify":  benchImageVerify,
	"backup-memory": benchBackupMemory,
	"orphans":       benchOrphans,
	"explore":       benchExplore,
}

// bench times the named cases, or all of them, one after another, each in a lab of its own.
func bench(ctx context.Context, names []string) error {
	cases, tools := benchCases(), slices.Sorted(maps.Keys(toolBenches))
	for _, name := range names {
		if toolBenches[name] == nil && !slices.ContainsFunc(cases, func(c benchCase) bool { return c.name == name }) {
			return fmt.Errorf("there is no case %q; give basics, stale-delete, five, all, %s, or another scenario's name", name, strings.Join(tools, ", "))
		}
	}
	for _, c := range cases {
		if len(names) > 0 && !slices.Contains(names, c.name) {
			continue
		}
		o, cpu, err := timeAssay(ctx, "run", append(c.args, "--seed", "1")...)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		// The time of a run that went wrong says nothing.
		if o.Run.Verdict != c.want {
			return fmt.Errorf("%s did not %s:\n%s", c.name, c.want, o.summary())
		}
		printTimes(os.Stdout, c.name, o, cpu)
	}
	for _, name := range tools {
		if len(names) > 0 && !slices.Contains(names, name) {
			continue
		}
		if err := toolBenches[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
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
