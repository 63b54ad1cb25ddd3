package gate

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestAnOpenGateSaysWhatItRequiredAndWhatNeverRan(t *testing.T) {
	untested := func(what ...string) func(*evidence.Run) { return func(r *evidence.Run) { r.NotTested = what } }
	checks := 0
	scaling := et.Seal(t, et.Run{Edit: untested("arm64", "the scenario chaos", "a drain"), EditScenario: func(s *evidence.Scenario) {
		et.Judged(healthy, evidence.Skipped)(s)
		checks = len(s.Checks)
	}})
	others := et.Seal(t, et.Run{Scenarios: []string{"chaos", "custom"}, Edit: untested("the scenario scaling", "arm64"), EditScenario: func(s *evidence.Scenario) {
		et.Judged("custom.works", evidence.Skipped)(s)
	}})
	d := decide(t, waiver+"pins: {profile: '"+et.Hash("2")+"'}\nlimits: {maxAge: 1h, minNodes: 2}", []string{scaling, others})
	closedFor(t, d)

	assert.Equal(t, []string{"scaling"}, d.Required.Scenarios)
	assert.Equal(t, checks, d.Required.Checks)
	assert.Subset(t, d.NeverRan.Scenarios, []string{"custom", "teardown"})
	assert.NotContains(t, d.NeverRan.Scenarios, "chaos")
	assert.Equal(t, []Unmade{{Check{"scaling", healthy}, "what it saw"}}, d.NeverRan.Checks)
	assert.Equal(t, []string{"arm64"}, d.NeverRan.NotTested)
	assert.Contains(t, d.Text(), " checks in scaling\n  - no signature\n  - pins: profile\n  - limits: maxAge 1h, minNodes 2\nNever ran:\n  - scenarios: ")
	assert.Contains(t, d.Text(), "\n  - members.healthy in scaling: what it saw\nNot tested:\n  - arm64\n"+
		"Also not tested by run "+filepath.Base(scaling)+":\n  - a drain\nNote: ")
}

func TestEveryPinAndLimitIsNamed(t *testing.T) {
	pins := Pins{"a", []int{3}, "a", "a", "a", "a", "a", ProvenancePins{Required: true}}
	assert.Len(t, pins.names(), reflect.TypeFor[Pins]().NumField())
	limits := Limits{"a", "a", new(1), "a", new(0), new(0)}
	assert.Len(t, limits.values(), reflect.TypeFor[Limits]().NumField())
}

func TestAChainAmongTheRuns(t *testing.T) {
	out := t.TempDir()
	run, chain := et.Seal(t, et.Run{Out: out}), filepath.Join(out, "attempts.jsonl")
	const policy = onlyScaling + "limits: {maxFailedAttempts: 0}"
	d := decide(t, policy, []string{run, chain}, chain)
	closedFor(t, d)
	assert.Contains(t, d.Notes, chain+" is an attempt chain, and was passed over as a run")

	d = decide(t, policy, []string{run, chain})
	closedFor(t, d, "no attempt chain was given")
	assert.Contains(t, d.Text(), "to count its attempts, give it with --attempts")

	for want, runs := range map[string][]string{
		"no run was given": {chain},
		"line 1 is HTML":   {run, written(t, t.TempDir(), "attempts.jsonl", "<html>")},
		"other.jsonl":      {run, written(t, t.TempDir(), "other.jsonl", string(read(t, chain)))},
	} {
		_, err := Decide(Request{Runs: runs, Image: et.Image})
		require.ErrorContains(t, err, want)
	}
}

func TestOnlyATornRecordIsPassedOver(t *testing.T) {
	out := t.TempDir()
	runs, chain := []string{et.Seal(t, et.Run{Out: out})}, filepath.Join(out, "attempts.jsonl")
	passed := len(read(t, chain))
	failed := filepath.Base(et.Seal(t, et.Run{Out: out, EditHistory: et.LoseWrite}))
	data := string(read(t, chain))
	with := func(policy, content string) Decision {
		return decide(t, policy, runs, written(t, out, "a.jsonl", data[:passed]), written(t, out, "b.jsonl", content))
	}
	const policy = onlyScaling + "limits: {maxFailedAttempts: 0}"

	d := with(policy, data[:passed+120])
	closedFor(t, d)
	assert.Contains(t, d.Text(), "b.jsonl ends in a torn record")
	closedFor(t, with(policy, data[:len(data)-20]), failed+" (never ended)")
	closedFor(t, with(onlyScaling, ""), "b.jsonl: it is empty")
	closedFor(t, with(onlyScaling, "<html>"), "b.jsonl: line 1 is HTML")
}
