package gate

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestSuites(t *testing.T) {
	const added, notNewest = "chaos.volumes-released", "Suite 1 is not the newest"
	chaos := func(suite int, edit func(*evidence.Scenario)) string {
		return et.Seal(t, et.Run{Scenarios: []string{"chaos"}, Edit: func(r *evidence.Run) { r.Suite = suite }, EditScenario: edit})
	}
	first, second, skipped := chaos(0, nil), chaos(2, nil), chaos(2, et.Judged(added, evidence.Skipped))
	lacking := chaos(2, func(s *evidence.Scenario) {
		s.Checks = slices.DeleteFunc(s.Checks, func(c evidence.Check) bool { return c.ID == added })
	})
	const rule = "quorum.kept"
	ruleless := chaos(2, func(s *evidence.Scenario) {
		s.Rules, s.Checks = nil, slices.DeleteFunc(s.Checks, func(c evidence.Check) bool { return c.ID == rule })
	})
	claimed := chaos(1, func(s *evidence.Scenario) {
		s.Checks = append(s.Checks, evidence.Check{ID: added, Verdict: evidence.Skipped})
	})
	for name, tc := range map[string]struct {
		policy string
		runs   []string
		suite  int
		want   []string
	}{
		"the run's, 1":            {"", []string{first}, 1, nil},
		"the run's, 2":            {"", []string{second}, 2, nil},
		"the highest of the runs": {"", []string{first, second}, 2, []string{"it used suite 1, but another run used suite 2"}},
		"older than the policy's": {"suite: 2", []string{first}, 2, []string{"it used suite 1, but the policy requires suite 2"}},
		"a new check is missing":  {"", []string{lacking}, 2, []string{added + " is missing"}},
		"a new check is skipped":  {"", []string{skipped}, 2, []string{added + " in chaos was skipped"}},
		"a rule is missing":       {"", []string{ruleless}, 2, []string{rule + " is missing"}},

		"older policy, a rule in doubt":   {"suite: 1", []string{chaos(2, et.Judged(rule, evidence.Inconclusive))}, 1, nil},
		"older policy, both suites":       {"suite: 1", []string{first, second, lacking, skipped}, 1, nil},
		"older policy, inconclusive":      {"suite: 1", []string{chaos(2, et.Judged(added, evidence.Inconclusive))}, 1, nil},
		"older policy, failed":            {"suite: 1", []string{chaos(2, et.Judged(added, evidence.Fail))}, 1, []string{added + " in chaos failed"}},
		"older policy, its own skipped":   {"suite: 1", []string{chaos(2, et.Judged(healthy, evidence.Skipped))}, 1, []string{"not waived"}},
		"older policy, asks for it":       {"suite: 1\nchecks: [{scenario: chaos, check: " + added + "}]", []string{skipped}, 1, []string{"not waived"}},
		"older run that has the new id":   {"", []string{claimed}, 1, []string{"not waived"}},
		"unknown to this assay":           {"", []string{chaos(catalog.NewestSuite+1, nil)}, 2, []string{"use the version that made the run"}},
		"unknown, under an older policy":  {"suite: 1", []string{chaos(catalog.NewestSuite+1, nil)}, 1, []string{"use the version that made the run"}},
		"a number that no suite can have": {"", []string{chaos(-1, nil)}, 2, []string{"it used suite -1"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := decide(t, "scenarios: [chaos]\n"+tc.policy, tc.runs)
			closedFor(t, d, tc.want...)
			assert.Equal(t, tc.suite, d.Suite)
			assert.Equal(t, tc.suite == 1, strings.Contains(d.Text(), notNewest))
		})
	}
}

func TestSizes(t *testing.T) {
	sized := func(sizes ...int) string { return et.Seal(t, et.Run{Edit: func(r *evidence.Run) { r.Sizes = sizes }}) }
	usual, short := []string{sized()}, []string{sized(3, 5, 3)}
	const shortened = onlyScaling + "pins: {sizes: [3, 5, 3]}\n"
	d := decide(t, shortened, short)
	closedFor(t, d)
	assert.Contains(t, d.Notes, "The sizes of scaling are 3,5,3, and not the default 3,5,7,3.")
	d = decide(t, onlyScaling+"pins: {sizes: [3, 5, 7, 3]}", append(usual, sized(3, 5, 7, 3)))
	closedFor(t, d)
	assert.NotContains(t, d.Text(), "The sizes")

	closedFor(t, decide(t, onlyScaling+"pins: {sizes: [3, 5, 7, 3]}", short), "the list of sizes is 3,5,3, and the policy pins 3,5,7,3")
	closedFor(t, decide(t, shortened+"checks: [{scenario: scaling, check: scale.7-3}]", short), "scale.7-3 is missing")
	closedFor(t, decide(t, onlyScaling, short), "its scaling sizes are 3,5,3 instead of 3,5,7,3")
	assert.Contains(t, decide(t, onlyScaling, slices.Concat(usual, short)).Text(), "they differ in the sizes")
	closedFor(t, decide(t, onlyScaling, []string{sized(3)}), "must both grow and shrink")
	cut := et.Seal(t, et.Run{Edit: func(r *evidence.Run) { r.Sizes = []int{3, 5, 3} }, EditScenario: func(s *evidence.Scenario) {
		s.Checks = slices.DeleteFunc(s.Checks, func(c evidence.Check) bool { return c.ID == "scale.5-3" })
	}})
	closedFor(t, decide(t, shortened, []string{cut}), "scale.5-3 is missing")
}

func TestShardsOfDifferentSuitesOrSizesDoNotJoin(t *testing.T) {
	shard := func(index int, scenario string, suite int, sizes ...int) string {
		return et.Seal(t, et.Run{Scenarios: []string{scenario}, Edit: func(r *evidence.Run) {
			r.Suite, r.Sizes, r.Shard = suite, sizes, &evidence.Shard{Index: index, Count: 2, Whole: et.Hash("7")}
		}})
	}
	first := shard(1, "scaling", 1)
	with := func(second string) Decision { return decide(t, onlyScaling+"suite: 1", []string{first, second}) }
	closedFor(t, with(shard(2, "chaos", 1)))
	closedFor(t, with(shard(2, "chaos", 2)), "the shard 2/2 that goes with", "the shard 1/2 that goes with")
	closedFor(t, with(shard(2, "chaos", 1, 3, 4, 3)), "its scaling sizes are 3,4,3", "differ in the sizes", "the shard 2/2 that goes with", "the shard 1/2 that goes with")
}

func TestDeclarations(t *testing.T) {
	declaring := func(name string) string {
		return et.Seal(t, et.Run{Edit: func(r *evidence.Run) {
			r.Declarations = []evidence.Declaration{{Name: name, Reason: "the manual", Checks: []string{"a.b"}}}
		}})
	}
	runs := []string{declaring("tls-optional"), declaring("tls-optional")}
	d := decide(t, onlyScaling+"refuseDeclarations: [restore-in-place]", runs)
	closedFor(t, d)
	assert.Len(t, d.Declarations, 1)
	closedFor(t, decide(t, onlyScaling+"refuseDeclarations: [tls-optional]", runs[:1]), "declares tls-optional, which the policy refuses")
	closedFor(t, decide(t, onlyScaling+"refuseDeclarations: [all]", []string{declaring("of-a-later-release")}), "declares of-a-later-release")
	closedFor(t, decide(t, onlyScaling+"refuseDeclarations: [all]", []string{et.Seal(t, et.Run{})}))
}
