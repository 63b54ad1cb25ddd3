package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/assay/assay/evidence"
)

// contest is work that is timed beside the last release's.
type contest struct {
	name           string
	ours, released []string
	// target is the most that our time may be, as a multiple of the release's.
	target float64
}

var (
	five     = []string{"standalone", "cluster", "scaling", "recovery", "binding"}
	contests = []contest{
		{"release-five", slices.Concat([]string{"run", "--suite=1"}, five), slices.Concat([]string{"run"}, five), 0.75},
		{"release-suite1", []string{"run", "--suite=1"}, []string{"run"}, 0.7},
		{"release-suite2", []string{"run", "--subject", upgradeProfile()}, []string{"run"}, 1.8},
		{"release-explore", []string{"explore", "--budget=5m"}, []string{"explore", "--budget=5m"}, 0.5},
	}
)

func upgradeProfile() string { return inRepo("fixtures", "subjects", "builtin-upgrade.yaml") }

// timing is one run. For an exploration, seconds are those of each plan.
type timing struct{ seconds, cpu, labMiB, harnessMiB float64 }

// benchRelease takes turns between the two programs, so that a host whose speed drifts slows both alike.
func benchRelease(ctx context.Context, chosen []contest) error {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("ROUNDS"), strconv.Itoa(measuredRuns)))
	if err != nil || rounds < 1 {
		return fmt.Errorf("ROUNDS=%s: give 1 or more", os.Getenv("ROUNDS"))
	}
	ours, released := inRepo("bin", "assay"), inRepo("bin", "released", "assay")
	for _, program := range []string{ours, released} {
		if err := command(ctx, program, "setup").Run(); err != nil {
			return fmt.Errorf("%s setup: %w", program, err)
		}
	}
	timings := map[string][]timing{}
	key := func(program string, args []string) string { return fmt.Sprint(program, args) }
	for round := range rounds {
		for _, c := range chosen {
			for _, side := range []struct {
				program string
				args    []string
			}{{released, c.released}, {ours, c.ours}} {
				// Two contests share the release's suite 1.
				if k := key(side.program, side.args); len(timings[k]) == round {
					t, err := timeOnce(ctx, side.program, side.args)
					if err != nil {
						return fmt.Errorf("%s: %w", k, err)
					}
					timings[k] = append(timings[k], t)
					fmt.Printf("round %d: %s: %s\n", round+1, k, t)
				}
			}
		}
	}
	for _, c := range chosen {
		now, then := summarize(timings[key(ours, c.ours)]), summarize(timings[key(released, c.released)])
		fmt.Printf("%s: %.2f times the release, with a target of %g\n  now:      %s\n  released: %s\n", c.name, now.seconds/then.seconds, c.target, now, then)
	}
	return nil
}

func (t timing) String() string {
	return fmt.Sprintf("%.1f s, %.0f s CPU, peaks of %.0f MiB in the lab and %.0f MiB in the harness", t.seconds, t.cpu, t.labMiB, t.harnessMiB)
}

func timeOnce(ctx context.Context, program string, args []string) (timing, error) {
	o, err := runProgram(ctx, program, io.Discard, args[0], slices.Concat(args[1:], []string{"--seed=1", "--out", inRepo("out", "bench")})...)
	if err != nil {
		return timing{}, err
	}
	if o.Run.Verdict != evidence.Pass {
		return timing{}, fmt.Errorf("it did not pass:\n%s", o.summary())
	}
	all := slices.Concat(o.Run.Measurements, o.Scenarios[0].Measurements)
	return timing{
		seconds: cmp.Or(measurement(all, "plans.wall-time-each"), o.wall.Seconds()), cpu: measurement(all, "lab.cpu") + measurement(all, "harness.cpu"),
		labMiB: measurement(all, "lab.peak-memory"), harnessMiB: measurement(all, "harness.peak-memory"),
	}, nil
}

func measurement(all []evidence.Measurement, name string) float64 {
	if i := slices.IndexFunc(all, func(m evidence.Measurement) bool { return m.Name == name }); i >= 0 {
		return all[i].Value
	}
	return 0
}

// summarize returns the run with the median time, and the highest peaks of any.
func summarize(runs []timing) timing {
	sorted := slices.SortedFunc(slices.Values(runs), func(a, b timing) int { return cmp.Compare(a.seconds, b.seconds) })
	median := sorted[len(sorted)/2]
	for _, t := range runs {
		median.labMiB, median.harnessMiB = max(median.labMiB, t.labMiB), max(median.harnessMiB, t.harnessMiB)
	}
	return median
}
