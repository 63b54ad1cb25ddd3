package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/scenarios"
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
	for _, s := range scenarios.Builtin() {
		if !slices.Contains(cases[0].args, s.Name) {
			cases = append(cases, benchCase{s.Name, []string{s.Name}, evidence.Pass})
		}
	}
	return append(cases, benchCase{"all", nil, evidence.Pass})
}

// toolBenches are the cases that do not time a built-in scenario.
var toolBenches = map[string]func(context.Context) error{
	"verify":        benchVerify,
	"image-verify":  benchImageVerify,
	"backup-memory": benchBackupMemory,
	"orphans":       benchOrphans,
}

// bench times the named cases, or all of them, one after another, each in a lab of its own.
func bench(ctx context.Context, names []string) error {
	cases, tools := benchCases(), slices.Sorted(maps.Keys(toolBenches))
	for _, name := range names {
		if toolBenches[name] == nil && !slices.ContainsFunc(cases, func(c benchCase) bool { return c.name == name }) {
			return fmt.Errorf("there is no case %q; give basics, stale-delete, all, %s, or another scenario's name", name, strings.Join(tools, ", "))
		}
	}
	for _, c := range cases {
		if len(names) > 0 && !slices.Contains(names, c.name) {
			continue
		}
		o, err := assayRun(ctx, io.Discard, append(c.args, "--seed", "1", "--out", inRepo("out", "bench"))...)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		// The time of a run that went wrong says nothing.
		if o.Run.Verdict != c.want {
			return fmt.Errorf("%s did not %s:\n%s", c.name, c.want, o.summary())
		}
		printTimes(os.Stdout, c.name, o)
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

func printTimes(w io.Writer, name string, o outcome) {
	line := func(depth int, label string, value float64, unit string) {
		_, _ = fmt.Fprintf(w, "%*s%-*.*s %7.1f %s\n", 2*depth, "", 60-2*depth, 60-2*depth, label, value, unit)
	}
	line(0, name, o.wall.Seconds(), "s")
	for _, step := range o.Run.Steps {
		line(1, step.Name, step.Seconds, "s")
	}
	for _, s := range o.Scenarios {
		line(1, s.Scenario, s.Seconds, "s")
		for _, step := range s.Steps {
			line(2, step.Name, step.Seconds, "s")
		}
	}
	for _, m := range o.Run.Measurements {
		line(1, m.Name, m.Value, m.Unit)
	}
}
