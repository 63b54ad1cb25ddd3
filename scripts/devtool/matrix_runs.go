package main

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/run/schedule"
	"github.com/assay/assay/internal/testkit/defects"
)

// defectRun is one run of assay, and the defects that it must catch.
type defectRun struct {
	image, scenario string
	// plan is the name of the plan, if the run is a replay.
	plan    string
	defects []defects.Defect
}

// runsOf returns one run for each image and scenario, and one for each plan. The longest come first, so
// that none is left to run alone at the end.
func runsOf(all []defects.Defect) (runs []defectRun) {
	for _, d := range all {
		r := defectRun{image: d.Image, scenario: d.Scenario}
		if d.Scenario == defects.Replay {
			r.plan = d.Name
		}
		i := slices.IndexFunc(runs, func(o defectRun) bool { return o.image == r.image && o.scenario == r.scenario && o.plan == r.plan })
		if i < 0 {
			i, runs = len(runs), append(runs, r)
		}
		runs[i].defects = append(runs[i].defects, d)
	}
	slices.SortStableFunc(runs, func(a, b defectRun) int { return cmp.Compare(b.length(), a.length()) })
	return runs
}

// length only orders the runs. A replay takes its steps at least three times, and the defects of upgrade make it wait out several timeouts.
func (r defectRun) length() float64 {
	switch longest := schedule.CostOf("rolling", catalog.NewestSuite, false).Seconds; r.scenario {
	case catalog.Upgrade:
		return 2 * longest
	case defects.Replay:
		return longest
	}
	return schedule.CostOf(r.scenario, r.suite(), false).Seconds
}

// suite returns the oldest suite that has all of the run's checks, since a newer one takes longer.
func (r defectRun) suite() int {
	scenario, _ := catalog.Find(catalog.Newest(), r.scenario)
	suite := max(1, scenario.Suite)
	for _, d := range r.defects {
		suite = max(suite, catalog.AddedIn(r.scenario, d.Check))
	}
	return suite
}

func (r defectRun) run(ctx context.Context, progress io.Writer, more ...string) (outcome, error) {
	args := []string{"--operator-image", imageOf(r.image), "--out", inRepo("out", "defects")}
	if r.plan != "" {
		return assay(ctx, progress, "replay", slices.Concat(args, more, []string{inRepo("fixtures", "defects", "plans", r.plan+".yaml")})...)
	}
	if r.scenario == catalog.Upgrade {
		// The sound operator stands for the last release. Its CRDs are those of the other runs, which share the lab.
		args = append(args, "--previous-image", "builtin:operator")
	}
	return assay(ctx, progress, "run", slices.Concat(args, []string{"--suite", strconv.Itoa(r.suite())}, more, []string{r.scenario})...)
}
