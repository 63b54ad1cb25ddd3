package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/testkit/defects"
	"github.com/assay/assay/scenarios"
)

func TestOnlyTheNamedCheckCatchesADefect(t *testing.T) {
	d := defects.Defect{Scenario: "s", Check: "named"}
	ran := func(named, other evidence.Verdict) []evidence.Scenario {
		return []evidence.Scenario{{Scenario: "s", Checks: []evidence.Check{{ID: "other", Verdict: other}, {ID: "named", Verdict: named}}}}
	}
	require.NoError(t, missed(d, ran(evidence.Fail, evidence.Pass), 1))
	require.ErrorContains(t, missed(d, ran(evidence.Pass, evidence.Pass), 0), "its check is pass")
	require.ErrorContains(t, missed(d, ran(evidence.Pass, evidence.Fail), 1), "its check is pass")
	require.ErrorContains(t, missed(d, ran(evidence.Inconclusive, evidence.Pass), 3), "its check is inconclusive")
	require.ErrorContains(t, missed(d, ran(evidence.Fail, evidence.Pass), 0), "exited 0")
	require.ErrorContains(t, missed(d, nil, 3), "never made")
}

func TestEachDefectNamesAScenario(t *testing.T) {
	all, err := defects.All("../..")
	require.NoError(t, err)
	require.NotEmpty(t, all)
	for _, d := range all {
		if d.Scenario == defects.Replay {
			require.FileExists(t, "../../fixtures/defects/plans/"+d.Name+".yaml")
			continue
		}
		require.True(t, slices.ContainsFunc(scenarios.Builtin(), func(s scenarios.Scenario) bool { return s.Name == d.Scenario }), d.Name)
	}
}
