package oracle_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/oracle/oracletest"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

const claims = "persistentvolumeclaims"

var (
	crash   = plan.Fault{Kind: plan.Crash, Step: 1, After: trace.Signature{Verb: trace.Create, Resource: "secrets", Name: "db"}}
	restart = plan.Fault{Kind: plan.StaleRestart, Resource: oracletest.Resource, Step: 2, Moment: plan.Requested, Until: 3}
)

// crashed is a trial in which the operator is cut off after its first write, and then does the rest.
func crashed(rest func(*oracletest.Script)) *oracle.Trial {
	s := oracletest.Begin(crash).Step("create").Mark(trace.MarkHold).Create("secrets", "db").Mark(trace.MarkCut).Mark(trace.MarkRelease)
	rest(s)
	return s.Settle().End()
}

func finishes(s *oracletest.Script) { s.Create("statefulsets.apps", "db").Create(claims, "data-db-0") }

// restarted is a trial in which the operator, shown the deleted database again, does what it is given.
func restarted(harm func(*oracletest.Script)) *oracle.Trial {
	s := oracletest.Recreate(restart)
	s.Held = s.Trial.Step(2).Requested
	s.Mark(trace.MarkHold).List(check.ProbeSelector, "0", s.Held).List("", "0", s.Held)
	harm(s)
	return s.List(check.ProbeSelector, "0", s.Held).Release().Settle().End()
}

func explored(trials ...*oracle.Trial) *oracle.Exploration {
	e := &oracle.Exploration{
		Workloads: []oracle.BaselineRuns{{Name: "w", Trials: []string{"a", "b"}}},
		Plans:     []oracle.Attempt{{Plan: trials[0].Plan, Workload: "w"}, {Pruned: "no matter"}, {}},
		Trials:    map[string]*oracle.Trial{"a": oracletest.Recreate(plan.Fault{}).End(), "b": oracletest.Recreate(plan.Fault{}).End()},
	}
	for i, t := range trials {
		id := string(rune('1' + i))
		e.Trials[id], e.Plans[0].Trials = t, append(e.Plans[0].Trials, id)
	}
	return e
}

func notPassed(e *oracle.Exploration) map[string]evidence.Verdict {
	verdicts := map[string]evidence.Verdict{}
	for _, c := range e.Judge() {
		if c.Verdict != evidence.Pass {
			verdicts[c.ID] = c.Verdict
		}
	}
	return verdicts
}

func observed(e *oracle.Exploration, id string) string {
	checks := e.Judge()
	return checks[slices.IndexFunc(checks, func(c evidence.Check) bool { return c.ID == id })].Observed
}

func TestAnOperatorThatRecoversPasses(t *testing.T) {
	for _, trial := range []*oracle.Trial{crashed(finishes), restarted(func(*oracletest.Script) {})} {
		e := explored(trial)
		require.Empty(t, notPassed(e), "UIDs and passwords differ in every run, and are noise")
		require.Equal(t, "plans: 1 tried, 1 pruned, 1 left", observed(e, oracle.TriggersFired))
	}
}

func TestEachOracleFails(t *testing.T) {
	also := func(change func(*oracletest.Script)) func() *oracle.Trial {
		return func() *oracle.Trial { return crashed(func(s *oracletest.Script) { finishes(s); change(s) }) }
	}
	for _, c := range []struct {
		oracle, says string
		trial        func() *oracle.Trial
	}{
		{oracle.NoLiveDeletion, "the operator deleted persistentvolumeclaims/data-db-0 (UID ", func() *oracle.Trial {
			return restarted(func(s *oracletest.Script) { s.Delete(claims, "data-db-0").Create(claims, "data-db-0") })
		}},
		{oracle.SameEndState, "persistentvolumeclaims/data-db-0 is missing", func() *oracle.Trial {
			return crashed(func(s *oracletest.Script) { s.Create("statefulsets.apps", "db") })
		}},
		{oracle.SameEndState, "secrets/extra exists", also(func(s *oracletest.Script) { s.Create("secrets", "extra") })},
		{oracle.SameEndState, "spec.replicas is 0, not 1", also(func(s *oracletest.Script) { s.Set("statefulsets.apps", "db", "spec.replicas", "0") })},
		{oracle.SameEndState, "data.password is missing", also(func(s *oracletest.Script) { s.Set("secrets", "db", "data.password", "") })},
		{oracle.SameCounts, "secrets/extra was created once, and without the fault never", also(func(s *oracletest.Script) { s.Create("secrets", "extra").Delete("secrets", "extra") })},
		{oracle.NoPanic, "nil map", also(func(s *oracletest.Script) { s.Crashed = "panic: nil map" })},
		{oracle.Converges, "waited 45s", also(func(s *oracletest.Script) { s.Stalled = "waited 45s" })},
		{oracle.DataIntact, "20 are lost", also(func(s *oracletest.Script) { s.LostData = "20 are lost" })},
	} {
		t.Run(c.says, func(t *testing.T) {
			twice := explored(c.trial(), c.trial())
			require.Equal(t, evidence.Fail, notPassed(twice)[c.oracle])
			require.Contains(t, observed(twice, c.oracle), c.says)
			require.Contains(t, twice.Results()[0].Explain("sha256:1"), c.says)

			once := explored(c.trial())
			require.Equal(t, evidence.Inconclusive, notPassed(once)[c.oracle], "a finding must replay")
			once.Replay = true
			require.Equal(t, evidence.Fail, notPassed(once)[c.oracle])
		})
	}
}

func TestASymptomThatDoesNotReplayIsNeitherAFindingNorAPass(t *testing.T) {
	harmed := restarted(func(s *oracletest.Script) { s.Delete(claims, "data-db-0") })
	e := explored(harmed, restarted(func(*oracletest.Script) {}))
	require.Empty(t, e.Results()[0].Symptoms)
	require.Equal(t, evidence.Inconclusive, notPassed(e)[oracle.NoLiveDeletion])
}

func TestAThirdRunCanShowThatADifferenceIsNoise(t *testing.T) {
	other := func(s *oracletest.Script) { finishes(s); s.Set("statefulsets.apps", "db", "spec.replicas", "2") }
	e := explored(crashed(other), crashed(other))
	require.Equal(t, evidence.Fail, notPassed(e)[oracle.SameEndState])
	e.Trials["1"].Noise = []string{"statefulsets.apps/db spec.replicas"}
	require.Equal(t, evidence.Inconclusive, notPassed(e)[oracle.SameEndState], "in the first run it differed before the fault")
	e.Trials["c"], e.Workloads[0].Trials = crashed(other), []string{"a", "b", "c"}
	require.Empty(t, notPassed(e))
}

func TestAFaultWithoutProofIsNoPass(t *testing.T) {
	without := func(trial *oracle.Trial, drop func(trace.Entry) bool) *oracle.Trial {
		trial.Trace = slices.DeleteFunc(trial.Trace, drop)
		return trial
	}
	idle := func(*oracletest.Script) {}
	lagged := func(kind plan.Kind) *oracle.Trial {
		s := oracletest.Recreate(plan.Fault{Kind: kind, Resource: claims, Step: 2, Moment: plan.Done, Until: 3})
		s.Held = s.Trial.Step(2).Settled
		return s.Mark(trace.MarkHold).Release().Settle().End()
	}
	hidesNothing, disturbed := restarted(idle), restarted(idle)
	hidesNothing.Held, disturbed.Disturbed = hidesNothing.Released, true
	for says, trial := range map[string]*oracle.Trial{
		"made no request to create secrets/db": without(crashed(finishes), func(e trace.Entry) bool { return e.Mark == trace.MarkCut }),
		"did not come as far":                  without(crashed(finishes), func(e trace.Entry) bool { return e.Mark == trace.MarkHold }),
		"own lists do not show":                without(restarted(idle), func(e trace.Entry) bool { return e.LabelSelector != "" }),
		"has not read":                         without(restarted(idle), func(e trace.Entry) bool { return e.Verb == trace.List && e.LabelSelector == "" }),
		"it hid nothing":                       hidesNothing,
		"the environment broke":                disturbed,
		"reached the operator late":            lagged(plan.StaleLag),
		"has not lost its watch":               lagged(plan.MissedEvents),
	} {
		e := explored(trial)
		require.Contains(t, observed(e, oracle.TriggersFired), says)
		require.Len(t, notPassed(e), len(oracle.Definitions())-1, says)
	}
}

func TestWhatWasNotSeenWholeIsNoPass(t *testing.T) {
	gap, short := crashed(finishes), crashed(finishes)
	gap.Trace, short.Finished = slices.Delete(gap.Trace, 1, 2), false
	for _, trial := range []*oracle.Trial{gap, short} {
		require.Equal(t, evidence.Inconclusive, notPassed(explored(trial))[oracle.SameEndState])
	}

	e := explored(crashed(finishes))
	e.Trials["b"].Stalled = "waited"
	require.Equal(t, evidence.Inconclusive, notPassed(e)[oracle.FaultFree])
	require.Contains(t, observed(e, oracle.TriggersFired), "too few runs")

	e = explored(crashed(finishes))
	e.Plans[2].Destructive = true
	require.Equal(t, map[string]evidence.Verdict{oracle.TriggersFired: evidence.Inconclusive}, notPassed(e))

	e = explored(crashed(finishes))
	e.Trials["1"].Documents = 0
	require.Equal(t, map[string]evidence.Verdict{oracle.DataIntact: evidence.Skipped}, notPassed(e))
}
