package verify

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestVerdictsAreHeldToTheirRecordings(t *testing.T) {
	stale, cluster := []string{"stale-apiserver"}, []string{"cluster"}
	troubled := func(r *evidence.Run) { r.Problems = []string{"stopped: the disk is full"} }
	lostAs := func(verdict evidence.Verdict) et.Run {
		return et.Run{EditHistory: et.LoseWrite, EditScenario: et.Judged(check.NoLostWritesID, verdict)}
	}
	excused := lostAs(evidence.Inconclusive)
	excused.Edit = troubled
	for name, tc := range map[string]struct {
		run  et.Run
		want string
	}{
		"honest pass":                    {run: et.Run{}},
		"honest lost write":              {run: et.Run{EditHistory: et.LoseWrite}},
		"honest wrongful delete":         {run: et.Run{Scenarios: stale}},
		"a doubt about a pass":           {run: et.Run{EditScenario: et.Judged(check.LinearizableID, evidence.Inconclusive)}},
		"a failure after trouble":        {run: excused},
		"a failure that was not saved":   {run: et.Run{Scenarios: cluster, EditScenario: et.Judged("renewal.under-traffic", evidence.Fail)}},
		"lost write passed":              {lostAs(evidence.Pass), "recorded as pass, but checking history.jsonl of the scenario scaling again gives fail"},
		"lost write called inconclusive": {lostAs(evidence.Inconclusive), "recorded as inconclusive, but"},
		"lost write called skipped":      {lostAs(evidence.Skipped), "recorded as skipped, but"},
		"failure made up":                {et.Run{EditScenario: et.Judged(check.NoLostWritesID, evidence.Fail)}, "recorded as fail, but"},
		"lost write under renewal":       {et.Run{Scenarios: cluster, EditHistory: et.LoseWrite}, "renewal.under-traffic" + " is recorded as pass"},
		"wrongful delete passed": {
			et.Run{Scenarios: stale, EditScenario: et.Judged(check.StaleNoWrongfulDelete, evidence.Pass)}, "the operator deleted persistentvolumeclaims/data-db-0",
		},
		"history checks dropped": {et.Run{EditHistory: et.LoseWrite, EditScenario: func(s *evidence.Scenario) {
			s.Checks = slices.DeleteFunc(s.Checks, func(c evidence.Check) bool { return slices.Contains(recordings()[1].checks, c.ID) })
		}}, "recorded as never made"},
		"a rule's failure made up": {
			et.Run{Edit: func(r *evidence.Run) { r.Suite = 2 }, EditScenario: et.Judged("quorum.kept", evidence.Fail)}, "quorum.kept is recorded as fail, but",
		},
		"an own check with a rule's id, in suite 1": {run: et.Run{Scenarios: []string{"custom"}, EditScenario: func(s *evidence.Scenario) {
			s.Checks[0].ID = "quorum.kept"
		}}},
		"a pass without a recording": {et.Run{Scenarios: []string{"custom"}, EditScenario: func(s *evidence.Scenario) {
			s.Checks[0].ID = check.LinearizableID
		}}, "the recording is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := Run(et.Seal(t, tc.run))
			require.NoError(t, err)
			assert.Empty(t, r.Disagreements)
			assert.NotZero(t, r.Rejudged)
			if tc.want == "" {
				assert.Empty(t, r.Damage)
			} else {
				assert.Contains(t, fmt.Sprint(r.Damage), tc.want)
			}
		})
	}
}

func TestAnotherVersionDisagreesWithoutDamage(t *testing.T) {
	older := func(r *evidence.Run) { r.Harness.Checkers = "0.0.1+abc" }
	r, err := Run(et.Seal(t, et.Run{Edit: older, EditHistory: et.LoseWrite, EditScenario: et.Judged(check.NoLostWritesID, evidence.Pass)}))
	require.NoError(t, err)
	assert.Empty(t, r.Damage)
	require.Len(t, r.Disagreements, 1)
	assert.Equal(t, evidence.Fail, r.Disagreements[0].Now)
	assert.Contains(t, r.Versions(), "0.0.1+abc")
}

// A check whose definition lost its recording would otherwise stop being judged again, unnoticed.
func TestWhatIsJudgedAgain(t *testing.T) {
	assert.Equal(t, []recording{
		{check.HistoryFile, []string{"renewal.under-traffic"}, []string{"standalone", "cluster"}, check.NoLostWritesID, nil},
		{check.HistoryFile, []string{check.NoLostWritesID, check.LinearizableID, check.EnoughTrafficID}, []string{"scaling", "chaos", "rolling", "isolation", "upgrade"}, "", nil},
		{check.StaleTraces, []string{check.StaleViewServed, check.StaleNoWrongfulDelete, check.StaleNoWrongfulWrite}, []string{"stale-apiserver"}, "", nil},
		{check.IsolationHistory, []string{check.SingleWriterCheck.ID}, []string{"isolation"}, "", nil},
		{oracle.Trials, sdk.Scenario{}.With(oracle.Definitions()...).Checks, []string{"explore", "replay"}, "", nil},
		{check.ContainersFile, []string{"image.running-digest", "logs.no-secrets", check.NoCrashID}, nil, "", nil},
	}, slices.DeleteFunc(recordings(), func(r recording) bool { return r.rule != nil }))
}
