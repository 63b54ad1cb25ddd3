package evidence

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScenarioJudge(t *testing.T) {
	problem := func(s *Scenario) { s.Problems = []string{"interrupted"} }
	cleanup := func(v Verdict) func(*Scenario) { return func(s *Scenario) { s.Checks[len(s.Checks)-1].Verdict = v } }
	for name, tc := range map[string]struct {
		own    []Verdict
		change func(*Scenario)
		want   Verdict
	}{
		"all pass":                    {own: []Verdict{Pass}, want: Pass},
		"some skipped":                {own: []Verdict{Skipped, Pass}, want: Pass},
		"one fails":                   {own: []Verdict{Pass, Inconclusive, Fail}, want: Fail},
		"one inconclusive":            {own: []Verdict{Pass, Inconclusive}, want: Inconclusive},
		"a check with no verdict":     {own: []Verdict{Pass, ""}, want: Inconclusive},
		"a problem":                   {[]Verdict{Pass}, problem, Inconclusive},
		"a failure outlasts problems": {[]Verdict{Fail}, problem, Fail},
		"no checks":                   {nil, func(s *Scenario) { s.Checks = nil }, Inconclusive},
		"generic checks alone":        {want: Inconclusive},
		"own checks skipped":          {own: []Verdict{Skipped, Skipped}, want: Skipped},
		"skipped before it began":     {[]Verdict{Skipped}, func(s *Scenario) { s.Checks, s.Inputs = s.Checks[:1], Inputs{} }, Skipped},
		"skipped with a problem":      {[]Verdict{Skipped}, problem, Inconclusive},
		"skipped and cleanup failed":  {[]Verdict{Skipped}, cleanup(Fail), Fail},
		"cleanup inconclusive":        {[]Verdict{Pass}, cleanup(Inconclusive), Inconclusive},
		"an input changed":            {[]Verdict{Pass}, func(s *Scenario) { s.Inputs.After[0].SHA256 = "0" }, Inconclusive},
		"an input vanished":           {[]Verdict{Pass}, func(s *Scenario) { s.Inputs.After = s.Inputs.After[1:] }, Inconclusive},
		"no inventories":              {[]Verdict{Pass}, func(s *Scenario) { s.Inputs = Inputs{} }, Inconclusive},
		"inputs in another order":     {[]Verdict{Pass}, func(s *Scenario) { slices.Reverse(s.Inputs.After) }, Pass},
	} {
		s := scenarioWith("s", tc.own...)
		if tc.change != nil {
			tc.change(&s)
		}
		assert.Equal(t, tc.want, s.Judge(), name)
	}
}

func TestPassNeedsEveryGenericCheck(t *testing.T) {
	for _, id := range []string{"image.running-digest", "inputs.unchanged", "logs.no-secrets", "operator.no-crash", "cleanup.complete"} {
		s := scenarioWith("s", Pass)
		s.Checks = slices.DeleteFunc(s.Checks, func(c Check) bool { return c.ID == id })
		assert.Equal(t, Inconclusive, s.Judge(), id)
		assert.Equal(t, []string{"the check " + id + " was not made"}, s.Doubts())
	}
}

func TestRunJudge(t *testing.T) {
	pass, skipped := Summary{Verdict: Pass, Requested: true}, Summary{Verdict: Skipped}
	for name, tc := range map[string]struct {
		run  Run
		want Verdict
	}{
		"passed":                {Run{Scenarios: []Summary{pass, skipped}, Preflight: []Reading{{OK: true}}}, Pass},
		"failure wins":          {Run{Scenarios: []Summary{{Verdict: Inconclusive}, {Verdict: Fail}}, Problems: []string{"x"}}, Fail},
		"inconclusive scenario": {Run{Scenarios: []Summary{pass, {Verdict: Inconclusive}}}, Inconclusive},
		"problem":               {Run{Scenarios: []Summary{pass}, Problems: []string{"x"}}, Inconclusive},
		"preflight":             {Run{Scenarios: []Summary{pass}, Preflight: []Reading{{OK: false}}}, Inconclusive},
		"scenario not run":      {Run{Scenarios: []Summary{pass}, NotRun: []string{"x"}}, Inconclusive},
		"no scenario":           {Run{}, Inconclusive},
		"requested and skipped": {Run{Scenarios: []Summary{pass, {Verdict: Skipped, Requested: true}}}, Inconclusive},
		"all skipped":           {Run{Scenarios: []Summary{skipped, skipped}}, Inconclusive},
	} {
		assert.Equal(t, tc.want, tc.run.Judge(), name)
	}
}
