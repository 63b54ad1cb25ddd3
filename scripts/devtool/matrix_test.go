package main

import (
	"cmp"
	"fmt"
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
		_, err := scenarios.Named(d.Scenario)
		require.NoError(t, err, d.Name)
	}
}

func TestTheDefectsOfAnImageShareARunForEachScenario(t *testing.T) {
	var got []string
	for _, r := range runsOf([]defects.Defect{
		{Name: "a", Image: "x", Scenario: "standalone", Check: "auth.app-scoped"},
		{Name: "b", Image: "x", Scenario: "standalone", Check: "logs.no-secrets"},
		{Name: "b", Image: "x", Scenario: "chaos", Check: "chaos.recovers"},
		{Name: "c", Image: "x", Scenario: "chaos", Check: "chaos.volumes-released"},
		{Name: "d", Image: "d", Scenario: "teardown", Check: "teardown.namespace"},
		{Name: "e", Image: "x", Scenario: defects.Replay, Check: "explore.converges"},
		{Name: "f", Image: "x", Scenario: defects.Replay, Check: "explore.no-panic"},
		{Name: "g", Image: "x", Scenario: "upgrade", Check: "upgrade.deletes"},
	}) {
		got = append(got, fmt.Sprintf("%s %s: %d in suite %d", r.image, cmp.Or(r.plan, r.scenario), len(r.defects), r.suite()))
	}
	require.Equal(t, []string{
		"x upgrade: 1 in suite 2", "x e: 1 in suite 1", "x f: 1 in suite 1", "x chaos: 2 in suite 2", "d teardown: 1 in suite 1", "x standalone: 2 in suite 1",
	}, got)
}
