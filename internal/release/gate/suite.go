package gate

import (
	"slices"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
)

// checkSuite settles the suite that is required, and holds each run to it.
func (g *gate) checkSuite() {
	source := "another run used"
	for _, v := range g.runs {
		if suite := v.Run.SuiteNumber(); catalog.CheckSuite(suite) == nil {
			g.Suite = max(g.Suite, suite)
		}
	}
	if g.policy.Suite != nil {
		source, g.Suite = "the policy requires", *g.policy.Suite
	} else if g.Suite == 0 {
		g.Suite = catalog.NewestSuite
	}
	for _, v := range g.runs {
		switch suite := v.Run.SuiteNumber(); {
		case catalog.CheckSuite(suite) != nil:
			g.refuseRun(v.Run, "it used suite %d, but this version of Assay knows only suites 1 to %d; use the version that made the run", suite, catalog.NewestSuite)
		case suite < g.Suite:
			g.refuseRun(v.Run, "it used suite %d, but %s suite %d; run it again with --suite %[3]d", suite, source, g.Suite)
		}
	}
	if note := catalog.SuiteNote(g.engine(), g.Suite); note != "" {
		g.note("%s", note)
	}
}

// sizesOf returns the sizes of a run's scaling, which an older run does not record.
func sizesOf(run evidence.Run) []int {
	if len(run.Sizes) == 0 {
		return catalog.DefaultSizes()
	}
	return run.Sizes
}

func (g *gate) checkSizes(run evidence.Run) {
	if err := catalog.CheckSizes(sizesOf(run)); err != nil {
		g.refuseRun(run, "%v", err)
	} else if usual := catalog.DefaultSizes(); g.policy.Pins.Sizes == nil && g.policy.requires("scaling") && !slices.Equal(sizesOf(run), usual) {
		// A policy that is older than --sizes must not come to accept less.
		g.refuseRun(run, "its scaling sizes are %s instead of %s; a policy can accept them with pins.sizes", catalog.FormatSizes(run.Sizes), catalog.FormatSizes(usual))
	}
	if note := catalog.SizesNote(run.Sizes); note != "" && !slices.Contains(g.Notes, note) {
		g.note("%s", note)
	}
}
