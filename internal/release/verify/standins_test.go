package verify

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestStandInsMustBeDeclared(t *testing.T) {
	declared := func(r *evidence.Run) { r.StandIns = true }
	custom := []string{"custom"}
	for want, run := range map[string]et.Run{
		"[]":                              {Scenarios: custom, Edit: declared, StandIn: true, Profile: "standIns: true"},
		"but custom/containers.json does": {Scenarios: custom, StandIn: true},
		"but inputs/profile.yaml does":    {Scenarios: custom, Profile: "standIns: true"},
		"passes members.healthy, which needs a database": {Edit: declared},
		"passes scale.4-3":              {Edit: func(r *evidence.Run) { r.StandIns, r.Sizes = true, []int{3, 4, 3} }},
		"passes chaos.volumes-released": {Edit: func(r *evidence.Run) { r.StandIns, r.Suite = true, 2 }, Scenarios: []string{"chaos"}},
		"passes stale.data-intact":      {Edit: declared, Scenarios: []string{"stale-apiserver"}},
	} {
		r, err := Run(et.Seal(t, run))
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(r.Damage), want)
	}
}

func TestAnOlderRunMayUseTheIDOfALaterCheck(t *testing.T) {
	r, err := Run(et.Seal(t, et.Run{
		Scenarios: []string{"custom"}, StandIn: true, Profile: "standIns: true", Edit: func(r *evidence.Run) { r.StandIns = true },
		EditScenario: func(s *evidence.Scenario) {
			s.Checks = append(s.Checks, evidence.Check{ID: "roll.applied", Verdict: evidence.Pass, Expected: "its own", Observed: "its own"})
		},
	}))
	require.NoError(t, err)
	assert.Empty(t, r.Damage)
}
