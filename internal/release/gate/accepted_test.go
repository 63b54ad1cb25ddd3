package gate

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

const (
	shrink   = "scale.7-3"
	knownBug = "{scenario: scaling, check: scale.7-3, reason: we never shrink, link: 'https://bugs.example/1', expires: 2999-01-31}"
	accepts  = "acceptedFailures: [" + knownBug + "]\n"
)

// shrinkFails is a run in which scale.7-3 fails, and its scenario is then edited further.
func shrinkFails(edits ...func(*evidence.Scenario)) et.Run {
	return et.Run{EditScenario: func(s *evidence.Scenario) {
		et.Judged(shrink, evidence.Fail)(s)
		for _, edit := range edits {
			edit(s)
		}
	}}
}

func neverReaches(id string) func(*evidence.Scenario) {
	return func(s *evidence.Scenario) {
		for i, c := range s.Checks {
			if c.ID == id {
				s.Checks[i].Verdict, s.Checks[i].Observed = evidence.Inconclusive, evidence.NotReached
			}
		}
	}
}

func TestAnAcceptedFailureCoversNothingElse(t *testing.T) {
	const policy = onlyScaling + accepts
	expired := strings.Replace(policy, "2999", "2020", 1)
	interrupt := onlyIn("scaling", func(s *evidence.Scenario) { s.Problems = []string{"stopped"} })
	add := func(s *evidence.Scenario) {
		s.Checks = append(s.Checks, evidence.Check{ID: shrink, Verdict: evidence.Fail})
	}
	withCustom := func(r et.Run) et.Run {
		r.Scenarios = []string{"scaling", "custom"}
		return r
	}
	troubled := shrinkFails()
	troubled.Edit = func(r *evidence.Run) { r.Problems = []string{"interrupted"} }
	stayDown := func(s *evidence.Scenario) {
		neverReaches("failover.elected")(s)
		s.Problems = append(s.Problems, catalog.Unusable+" with 3 members: no primary")
	}
	const later = "waivers: [{scenario: scaling, check: failover.elected, reason: after the shrink}]"
	ending := strings.Replace(policy, "}]", ", endsScenario: true}]", 1)
	for name, tc := range map[string]struct {
		policy string
		run    et.Run
		want   []string
	}{
		"accepted":               {policy, shrinkFails(), nil},
		"expired":                {expired, shrinkFails(), []string{"scale.7-3 in scaling failed, and its acceptance expired at the end of 2020-01-31 UTC"}},
		"only waived":            {strings.Replace(waiver, healthy, shrink, 1), shrinkFails(), []string{"move the entry to acceptedFailures, and add link and expires"}},
		"another check":          {policy, shrinkFails(et.Judged("scale.3-5", evidence.Fail)), []string{"scale.3-5 in scaling failed"}},
		"another scenario":       {policy, withCustom(shrinkFails(onlyIn("custom", add))), []string{"scale.7-3 in custom failed"}},
		"the id twice":           {policy, shrinkFails(add), []string{"several checks with this id", "several checks with this id"}},
		"not a failure":          {policy, et.Run{EditScenario: et.Judged(shrink, evidence.Inconclusive)}, []string{"was inconclusive, and is not waived"}},
		"ended early":            {ending + later, shrinkFails(stayDown), nil},
		"ended, not declared":    {policy + later, shrinkFails(stayDown), []string{"its entry needs endsScenario: true"}},
		"ended, not waived":      {ending, shrinkFails(stayDown), []string{"failover.elected in scaling was inconclusive, and is not waived"}},
		"ended by another cause": {ending + later, et.Run{EditScenario: stayDown}, []string{"scaling: the scenario could not go on"}},
		"ended and interrupted":  {ending + later, shrinkFails(interrupt, stayDown), []string{"scaling: stopped"}},
		"run interrupted":        {policy, troubled, []string{"interrupted"}},
		"scenario interrupted":   {policy, shrinkFails(interrupt), []string{"scaling: stopped"}},
		"optional":               {"scenarios: [custom]\n" + accepts, withCustom(shrinkFails()), nil},
		"optional, interrupted":  {"scenarios: [custom]\n" + accepts, withCustom(shrinkFails(interrupt)), []string{"scaling: stopped"}},
	} {
		t.Run(name, func(t *testing.T) { closedFor(t, decide(t, tc.policy, []string{et.Seal(t, tc.run)}), tc.want...) })
	}
}

func onlyIn(scenario string, edit func(*evidence.Scenario)) func(*evidence.Scenario) {
	return func(s *evidence.Scenario) {
		if s.Scenario == scenario {
			edit(s)
		}
	}
}

func TestAnExceptionThatWasNotNeededIsReported(t *testing.T) {
	passed, failed := et.Seal(t, et.Run{}), et.Seal(t, shrinkFails())
	d := decide(t, waiver+accepts, []string{passed})
	closedFor(t, d)
	assert.Equal(t, []Check{{"scaling", healthy}, {"scaling", shrink}}, d.NowPassing)
	assert.Contains(t, d.Text(), "the waiver of members.healthy in scaling was not used, because the check now passes")
	assert.Contains(t, d.Text(), "the acceptance of scale.7-3 in scaling was not used, because the check now passes")

	d = decide(t, onlyScaling+strings.Replace(accepts, "2999", "2020", 1), []string{passed})
	closedFor(t, d)
	assert.Contains(t, d.Text(), "which expired on 2020-01-31, was not used, because the check now passes")

	d = decide(t, onlyScaling+accepts, []string{passed, failed})
	closedFor(t, d)
	assert.Empty(t, d.NowPassing, "it still fails in one run")

	d = decide(t, onlyScaling+strings.Replace(accepts, "7-3", "7-2", 1), []string{failed})
	closedFor(t, d, "scale.7-3 in scaling failed")
	assert.Contains(t, d.Text(), "the acceptance of scale.7-2 in scaling was not used, because no run has that check")
}

func TestOtherAttemptsWithTheAcceptedFailureCountUnlessTheyAreJudged(t *testing.T) {
	const policy = onlyScaling + accepts + "limits: {maxFailedAttempts: 0}"
	run := shrinkFails()
	run.Out = t.TempDir()
	first, chain := et.Seal(t, run), filepath.Join(run.Out, "attempts.jsonl")
	closedFor(t, decide(t, policy, []string{first}, chain))

	second := et.Seal(t, run)
	d := decide(t, policy, []string{second}, chain)
	closedFor(t, d, filepath.Base(first)+" (fail)")
	assert.Contains(t, d.Text(), "unless you give it as a run")
	closedFor(t, decide(t, policy, []string{first, second}, chain))

	run.EditHistory = et.LoseWrite
	worse := et.Seal(t, run)
	closedFor(t, decide(t, policy, []string{first, second}, chain), filepath.Base(worse)+" (fail)")
	closedFor(t, decide(t, policy, []string{first, second, worse}, chain), "history.no-lost-writes in scaling failed")
}

func TestTheLastDayEndsInUTC(t *testing.T) {
	for now, want := range map[string]bool{
		"2027-03-31T23:59:59Z": false, "2027-04-01T00:00:00Z": true, "2027-04-01T08:59:59+09:00": false, "2027-03-31T16:00:00-08:00": true,
	} {
		at, err := time.Parse(time.RFC3339, now)
		require.NoError(t, err)
		assert.Equal(t, want, AcceptedFailure{Expires: "2027-03-31"}.expired(at), now)
	}
}

func TestBadAcceptancesAreRefused(t *testing.T) {
	const link, date = "'https://bugs.example/1'", "2999-01-31"
	for _, tc := range []struct{ old, with, want string }{
		{", reason: we never shrink", "", "needs all of"},
		{", link: " + link, "", "needs all of"},
		{", expires: " + date, "", "needs all of"},
		{shrink, "'scale.*'", "name each check"},
		{shrink, "image.running-digest", "cannot be accepted"},
		{shrink, "inputs.unchanged", "cannot be accepted"},
		{link, "BUG-1", "http or https URL"},
		{link, "bugs.example/1", "http or https URL"},
		{link, "'https://'", "http or https URL"},
		{link, "'file:///bugs/1'", "http or https URL"},
		{link, "'https://bugs.example/1 or so'", "http or https URL"},
		{date, "never", "YYYY-MM-DD"},
		{date, "01/02/2999", "YYYY-MM-DD"},
		{date, "2999-02-30", "YYYY-MM-DD"},
		{date, "29990131", "YYYY-MM-DD"},
		{date, "2999-01-31T12:00:00+09:00", "without a time"},
		{"]", ", " + knownBug + "]", "item 2 names the same check as item 1"},
	} {
		assert.ErrorContains(t, new(Policy).decode([]byte(head+strings.Replace(accepts, tc.old, tc.with, 1))), tc.want, tc.with)
	}
	// A tool that rewrites YAML may quote the date.
	var p Policy
	require.NoError(t, p.decode([]byte(head+strings.Replace(accepts, date, `"`+date+`"`, 1))))
	assert.Equal(t, date, p.AcceptedFailures[0].Expires)
	assert.Subset(t, evidence.GenericChecks(), identityChecks)
}
