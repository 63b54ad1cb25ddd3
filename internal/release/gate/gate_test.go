package gate

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	et "github.com/assay/assay/internal/testkit/evidencetest"
	"github.com/assay/assay/scenarios"
)

const (
	healthy     = "members.healthy"
	onlyScaling = "scenarios: [scaling]\n"
	waiver      = onlyScaling + "waivers: [{scenario: scaling, check: members.healthy, reason: agreed upstream}]\n"
)

func decide(t *testing.T, policy string, runs []string, attempts ...string) Decision {
	t.Helper()
	p, err := LoadPolicy(written(t, t.TempDir(), "policy.yaml", head+policy))
	require.NoError(t, err)
	d, err := Decide(Request{Runs: runs, Attempts: attempts, Policy: p, Image: et.Image})
	require.NoError(t, err)
	return d
}

// closedFor requires exactly these reasons, and an open gate if there are none.
func closedFor(t *testing.T, d Decision, want ...string) {
	t.Helper()
	require.Len(t, d.Reasons, len(want), d.Text())
	assert.Equal(t, len(want) == 0, d.Open)
	for i := range want {
		assert.Contains(t, d.Reasons[i], want[i])
	}
}

func TestResultsAndPins(t *testing.T) {
	judged := func(verdict evidence.Verdict) et.Run { return et.Run{EditScenario: et.Judged(healthy, verdict)} }
	without := func(id string) et.Run {
		return et.Run{EditScenario: func(s *evidence.Scenario) {
			s.Checks = slices.DeleteFunc(s.Checks, func(c evidence.Check) bool { return c.ID == id })
		}}
	}
	edited := func(edit func(*evidence.Run)) et.Run { return et.Run{Edit: edit} }
	both := []string{"scaling", "custom"}
	standIns := et.Run{Scenarios: both[1:], Edit: func(r *evidence.Run) { r.StandIns = true }}
	const limits = onlyScaling + "limits: {maxAge: 1h, platform: linux/amd64, minNodes: 2, minScratch: 16Gi}\n"
	for name, tc := range map[string]struct {
		policy string
		run    et.Run
		want   []string
	}{
		"passed":                {onlyScaling, et.Run{}, nil},
		"another image":         {onlyScaling, et.Run{Image: et.Digest("b")}, []string{"it is for another image, " + et.Digest("b")}},
		"scenario missing":      {"scenarios: [scaling, chaos]", et.Run{}, []string{"the required scenario chaos is missing from the runs with intact evidence"}},
		"check missing":         {waiver, without(healthy), []string{"the required check members.healthy is missing"}},
		"generic check missing": {onlyScaling, without("cleanup.complete"), []string{"cleanup.complete was not made"}},
		"further check missing": {onlyScaling + "checks: [{scenario: custom, check: custom.more}]", et.Run{Scenarios: both}, []string{"custom.more is missing"}},
		"skipped":               {onlyScaling, judged(evidence.Skipped), []string{"members.healthy in scaling was skipped, and is not waived"}},
		"inconclusive":          {onlyScaling, judged(evidence.Inconclusive), []string{"was inconclusive, and is not waived"}},
		"skipped, waived":       {waiver, judged(evidence.Skipped), nil},
		"inconclusive, waived":  {waiver, judged(evidence.Inconclusive), nil},
		"failed, waived":        {waiver, judged(evidence.Fail), []string{"members.healthy in scaling failed"}},
		"waived elsewhere":      {strings.Replace(waiver, "scenario: scaling", "scenario: chaos", 1), judged(evidence.Skipped), []string{"not waived"}},
		"failed, not required":  {onlyScaling, et.Run{Scenarios: both, EditScenario: et.Judged("custom.works", evidence.Fail)}, []string{"custom.works in custom failed"}},
		"skipped, not required": {onlyScaling, et.Run{Scenarios: both, EditScenario: et.Judged("custom.works", evidence.Skipped)}, nil},
		"all skipped and waived": {
			"scenarios: [custom]\nwaivers: [{scenario: custom, check: custom.works, reason: x}]",
			et.Run{Scenarios: both[1:], EditScenario: et.Judged("custom.works", evidence.Skipped)}, []string{"the image never ran"},
		},
		"run in trouble":       {waiver, edited(func(r *evidence.Run) { r.Problems = []string{"disk full"} }), []string{"disk full"}},
		"scenario interrupted": {waiver, et.Run{EditScenario: func(s *evidence.Scenario) { s.Problems = []string{"interrupted"} }}, []string{"scaling: interrupted"}},
		"other checkers disagree": {onlyScaling, et.Run{
			Edit: func(r *evidence.Run) { r.Harness.Checkers = "old" }, EditHistory: et.LoseWrite, EditScenario: et.Judged(check.NoLostWritesID, evidence.Pass),
		}, []string{"judged by checker version old"}},

		"pins hold": {onlyScaling + "pins: {profile: 'sha256:" + et.Hash("2") + "', harness: '" + et.Hash("1") + "', databaseImage: " + et.Hash("D") + "}", et.Run{}, nil},
		"pins differ": {
			onlyScaling + "pins: {profile: &x " + et.Hash("f") + ", harnessVersion: 9.9.9, harness: *x, databaseImage: *x, provenance: {required: true}}", et.Run{},
			[]string{"the profile's hash is", "the harness version is", "the harness's hash is", "the database image is", "it has no provenance"},
		},
		"stand-ins":         {"scenarios: [custom]", standIns, []string{"its pods were stand-ins"}},
		"stand-ins allowed": {"scenarios: [custom]\nallowStandIns: true", standIns, nil},
		"limits hold":       {limits, et.Run{}, nil},
		"too old":           {limits, edited(func(r *evidence.Run) { r.Started = r.Started.Add(-time.Hour) }), []string{"old, and the policy allows 1h"}},
		"future":            {limits, edited(func(r *evidence.Run) { r.Started = r.Started.Add(time.Hour) }), []string{"in the future"}},
		"one arm node":      {limits, edited(func(r *evidence.Run) { r.Cluster.Nodes[1].Architecture = "arm64" }), []string{"node node-2 is linux/arm64"}},
		"no nodes":          {limits, edited(func(r *evidence.Run) { r.Cluster.Nodes = nil }), []string{"the platform is not recorded", "node count is 0"}},
		"lower scratch":     {limits, edited(func(r *evidence.Run) { r.MinScratch-- }), []string{"its --min-scratch was"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := decide(t, tc.policy, []string{et.Seal(t, tc.run)})
			closedFor(t, d, tc.want...)
			if d.Open && tc.policy == waiver {
				assert.Regexp(t, "Waived: members.healthy in scaling was .*: agreed upstream", d.Text())
			}
		})
	}
}

func TestProvenancePins(t *testing.T) {
	run := evidence.Run{Images: []evidence.Image{{Role: evidence.RoleOperator, Manifest: et.Image}}, Provenance: &evidence.Provenance{
		Commit: "c1", Manifest: et.Image, Base: evidence.Image{Index: "b1", Manifest: "b2"}, Patches: []evidence.File{{SHA256: "p1"}, {SHA256: "p2"}},
	}}
	for want, pins := range map[string]ProvenancePins{
		"":                    {Required: true, Commit: "c1", BaseImage: "b1", Patches: []string{"p1", "p2"}},
		"the source commit":   {Commit: "c2"},
		"the base image":      {BaseImage: "b3"},
		"the list of patches": {Patches: []string{"p1"}},
	} {
		var g gate
		g.checkProvenance(run, pins)
		assert.Equal(t, want == "", len(g.Reasons) == 0, g.Reasons)
		assert.Contains(t, strings.Join(g.Reasons, ""), want)
	}
}

func TestShards(t *testing.T) {
	const policy = "scenarios: [scaling, chaos]"
	scaling := et.Seal(t, et.Run{})
	with := func(r et.Run) Decision {
		r.Scenarios = []string{"chaos"}
		return decide(t, policy, []string{scaling, et.Seal(t, r), scaling})
	}
	d := with(et.Run{})
	closedFor(t, d)
	assert.Len(t, d.Runs, 2)
	closedFor(t, with(et.Run{Edit: func(r *evidence.Run) { r.Images[0].Manifest = et.Digest("9") }}), "they differ in the database image")
	closedFor(t, with(et.Run{EditScenario: func(s *evidence.Scenario) {
		s.Inputs.Before = append(s.Inputs.Before, evidence.Input{Name: "manifests/02.yaml", SHA256: et.Hash("9")})
		s.Inputs.After = s.Inputs.Before
	}}), "they differ in the input manifests/02.yaml")

	failed := et.Seal(t, et.Run{EditHistory: et.LoseWrite})
	closedFor(t, decide(t, onlyScaling, []string{scaling, failed}), "history.no-lost-writes in scaling failed")
}

func TestKeys(t *testing.T) {
	private, public := et.Keys(t)
	_, other := et.Keys(t)
	signed, unsigned := et.Seal(t, et.Run{Key: private}), et.Seal(t, et.Run{Image: et.Digest("b")})

	d := decide(t, onlyScaling+"keys: ["+other+", "+public+"]", []string{signed})
	closedFor(t, d)
	assert.Equal(t, read(t, filepath.Join(signed, evidence.AttestationFile)), d.Runs[0].Evidence.Attestation)
	assert.Contains(t, d.Text(), "signed by sha256:")

	d = decide(t, onlyScaling+"keys: ["+other+"]", []string{signed})
	closedFor(t, d, "is not from a trusted key")
	assert.Empty(t, d.Runs)
	closedFor(t, decide(t, onlyScaling+"keys: ["+public+"]", []string{unsigned}), "only hashed and not signed", "another image")
	assert.Contains(t, decide(t, onlyScaling, []string{signed}).Text(), "no signature was checked")
}

func TestWithoutAPolicy(t *testing.T) {
	d, err := Decide(Request{Runs: []string{et.Seal(t, et.Run{})}, Image: et.Image})
	require.NoError(t, err)
	assert.False(t, d.Open)
	assert.Len(t, d.Reasons, len(scenarios.Builtin())-1)
	assert.Contains(t, d.Text(), "accepts any profile and database image")
}

func TestALaterRecordDoesNotClearAnAttemptThatTheRunSawOpen(t *testing.T) {
	out := t.TempDir()
	var chosen string
	other := et.Seal(t, et.Run{Out: out, EditScenario: func(*evidence.Scenario) { chosen = et.Seal(t, et.Run{Out: out}) }})
	policy, chain := onlyScaling+"limits: {maxFailedAttempts: 0}", filepath.Join(out, "attempts.jsonl")
	closedFor(t, decide(t, policy, []string{chosen}, chain), filepath.Base(other)+" (never ended)")
	closedFor(t, decide(t, policy, []string{chosen, other}, chain))
}

func TestAttempts(t *testing.T) {
	tolerating := func(n string) string { return onlyScaling + "limits: {maxFailedAttempts: " + n + "}" }
	out := t.TempDir()
	chain := filepath.Join(out, "attempts.jsonl")
	begin := func(out string) *evidence.Writer {
		w, err := evidence.Begin(out, evidence.Attempt{Image: et.Image})
		require.NoError(t, err)
		return w
	}
	et.Seal(t, et.Run{Out: out, Image: et.Digest("b"), EditHistory: et.LoseWrite})
	et.Seal(t, et.Run{Out: out})
	first := []string{et.Seal(t, et.Run{Out: out})}
	closedFor(t, decide(t, tolerating("0"), first, chain))
	closedFor(t, decide(t, tolerating("5"), first), "no attempt chain was given")

	failed := filepath.Base(et.Seal(t, et.Run{Out: out, EditHistory: et.LoseWrite}))
	closedFor(t, decide(t, tolerating("0"), first, chain), failed+" (fail)")
	retry := []string{et.Seal(t, et.Run{Out: out})}
	closedFor(t, decide(t, tolerating("0"), retry, chain), failed+" (fail)")
	d := decide(t, tolerating("1"), retry, chain, chain)
	closedFor(t, d)
	assert.Contains(t, d.Text(), failed)

	killed := begin(out)
	closedFor(t, decide(t, tolerating("1"), retry, chain), killed.ID()+" (never ended)")
	older := written(t, t.TempDir(), "attempts.jsonl", string(read(t, chain)))
	require.NoError(t, killed.Abort("interrupted"))
	closedFor(t, decide(t, tolerating("1"), retry, chain, older), killed.ID()+" (inconclusive)")

	elsewhere := t.TempDir()
	begin(elsewhere)
	otherChain := filepath.Join(elsewhere, "attempts.jsonl")
	closedFor(t, decide(t, tolerating("2"), retry, chain, otherChain), "did not pass (3,")
	closedFor(t, decide(t, tolerating("2"), retry, otherChain), "no attempt chain given with --attempts contains it")
	closedFor(t, decide(t, tolerating("2"), retry, filepath.Join(retry[0], "inputs", "attempts.jsonl")), "lacks the run's end record")
}
