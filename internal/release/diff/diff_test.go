package diff

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/release/verify"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func compare(t *testing.T, before, after et.Run) Diff {
	var runs []verify.Result
	for i, run := range []et.Run{before, after} {
		r, err := verify.Run(et.Seal(t, run))
		require.NoError(t, err)
		require.Empty(t, r.Damage)
		r.Dir, r.Run.ID = fmt.Sprint("dir", i+1), fmt.Sprint("id", i+1)
		runs = append(runs, r)
	}
	return Compare(runs[0], runs[1])
}

// withChecks gives the scenario own the checks "id verdict observed" in place of its own.
func withChecks(checks ...string) func(*evidence.Scenario) {
	return func(s *evidence.Scenario) {
		if s.Scenario != "own" {
			return
		}
		s.Checks = s.Checks[1:]
		for _, c := range checks {
			words := strings.SplitN(c, " ", 3)
			s.Checks = append(s.Checks, evidence.Check{ID: words[0], Verdict: evidence.Verdict(words[1]), Observed: words[2]})
		}
	}
}

func TestEveryKindOfChange(t *testing.T) {
	d := compare(t, et.Run{
		Scenarios: []string{"own", "old"}, Profile: "name: a",
		EditScenario: withChecks("same pass .", "breaks pass .", "mended fail .", "dropped pass .", "twice pass ."),
		Edit: func(r *evidence.Run) {
			r.Variables = []evidence.Variable{{Name: "same", Value: "1"}, {Name: "emptied", Value: "1"}}
			r.Harness.Version, r.Cluster.Version = "0.1.0", "v1.33.0"
		},
	}, et.Run{
		Scenarios: []string{"own", "new"}, Profile: "name: b", Image: et.Digest("b"),
		EditScenario: withChecks("same pass .", "breaks fail lost", "mended pass .", "added skipped no operation", "twice pass .", "twice inconclusive late", "twice pass ."),
		Edit: func(r *evidence.Run) {
			r.Variables = []evidence.Variable{{Name: "same", Value: "1"}, {Name: "emptied"}}
			r.Declarations = []evidence.Declaration{{Name: "tls-optional", Reason: "the manual\n", Checks: []string{}}}
			r.Images = append(r.Images, evidence.Image{Role: "s3", Manifest: et.Digest("5")})
			r.Profile.SHA256, r.Sizes, r.Harness.Version, r.Cluster.Version = et.Hash("3"), []int{3, 5}, "9.0.0", "v1.34.0"
		},
	})
	assert.Equal(t, `Before:  fail  run id1 in dir1
After:   fail  run id2 in dir2

Scenario verdicts
  Scenario  Before  After
  new       (none)  pass
  old       pass    (none)

Check verdicts
  Scenario  Check    Before  After         Observed
  own       breaks   pass    fail          lost
  own       twice    pass    inconclusive  late
  own       dropped  pass    (none)
  own       added    (none)  skipped       no operation
  own       mended   fail    pass
  New checks that passed: 6. Checks that had passed, in scenarios that the second run lacks: 6.

Images
  Role      Before               After
  operator  sha256:aaaaaaaaaaaa  sha256:bbbbbbbbbbbb
  s3        (none)               sha256:555555555555

Profile
  Setting                   Before        After
  declaration tls-optional  (none)        the manual
  sha256                    222222222222  333333333333
  sizes                     3,5,7,3       3,5
  variable emptied          1             ""
  inputs/profile.yaml       387026032043  2f08b2a65726

Harness and cluster
  What             Before   After
  cluster version  v1.33.0  v1.34.0
  harness version  0.1.0    9.0.0
`, d.Text())

	data, err := json.Marshal(d)
	require.NoError(t, err)
	assert.Contains(t, string(data), `{"scenario":"new","check":"new.works","before":null,"after":"pass","observed":"what it saw"}`)
	assert.Contains(t, string(data), `{"name":"operator","before":"`+et.Image+`","after":"`+et.Digest("b")+`"}`)
	assert.Contains(t, string(data), `"figures":[],"notes":[]`)
}

func TestRunsAlikeDifferInNothing(t *testing.T) {
	// An older run records neither its suite nor the default sizes.
	d := compare(t, et.Run{Scenarios: []string{"own"}}, et.Run{Scenarios: []string{"own"}, Edit: func(r *evidence.Run) { r.Suite, r.Sizes = 1, []int{3, 5, 7, 3} }})
	assert.Equal(t, "### Assay: pass → pass\n\nRun id2 is compared with run id1.\n\n"+
		"Unchanged: scenario verdicts, check verdicts, images, profile, harness and cluster.\n", d.Markdown())
}

func TestFiguresArePairedWhateverAFaultHit(t *testing.T) {
	elections := func(target string, seconds ...float64) func(*evidence.Scenario) {
		return func(s *evidence.Scenario) {
			for _, value := range seconds {
				s.Measurements = append(s.Measurements, evidence.Measurement{Name: "time to a new primary after pause of " + target, Value: value, Unit: "s"})
			}
		}
	}
	before, after := et.Run{EditScenario: elections("db-0", 4)}, et.Run{
		EditScenario: elections("db-2", 1, 6, 2),
		EditHistory: func(h *check.History) {
			h.Faults = append(h.Faults, check.FaultWindow{Kind: "partition", Target: "db-1", Start: 25 * time.Second, End: 26 * time.Second})
			h.Faults[0].Target = "db-2"
		},
	}
	assert.Contains(t, compare(t, before, after).Markdown(), `<details><summary>Figures</summary>

| Scenario | Figure | Before | After | Change |
|---|---|---|---|---|
| scaling | longest write outage during partition | (none) | 1 s |  |
| scaling | longest write outage during pause | 4 s | 4 s |  |
| scaling | time to a new primary after pause | 4 s | 6 s | +50% |
| scaling | write latency p50 without a fault | 5 ms | 5 ms |  |

</details>
`)
	assert.Contains(t, compare(t, before, after).Text(), "comparable only if both runs had the same host")
	after.Edit = func(r *evidence.Run) { r.Cluster.Kind = "kind" }
	assert.Contains(t, compare(t, before, after).Text(), "different hosts or clusters, so their figures are not comparable")
}

func TestDisputedVerdictsAreMarked(t *testing.T) {
	d := compare(t, et.Run{}, et.Run{
		Edit: func(r *evidence.Run) { r.Harness.Checkers = "0.0.1+abc" }, EditHistory: et.LoseWrite, EditScenario: et.Judged(check.NoLostWritesID, evidence.Pass),
	})
	assert.Contains(t, d.Markdown(), "The verdicts of run id2 are shown as recorded, but 'assay verify' reaches different ones")
}

func TestTextStaysTextAndShort(t *testing.T) {
	checks := []string{"a|<b> fail \x1b[2J\n# @team\t[x](https://example.com) </details>"}
	for i := range 200 {
		checks = append(checks, fmt.Sprintf("c%d fail %s", i, strings.Repeat("é", 5000)))
	}
	own := []string{"own"}
	d := compare(t, et.Run{Scenarios: own}, et.Run{Scenarios: own, EditScenario: withChecks(checks...)})
	assert.Contains(t, d.Text(), `\x1b[2J\n# @team\t[x]`)
	assert.Contains(t, d.Text(), "c199")
	assert.Contains(t, d.Markdown(), `| own | a\|\<b\> | (none) | fail | \\x1b\[2J\\n\# \@team\\t\[x\](https\://example.com) \</details\> |`)
	assert.Contains(t, d.Markdown(), "Rows left out here: 102.")
	assert.Less(t, len(d.Markdown()), 65536, "the limit of a comment on GitHub")
}
