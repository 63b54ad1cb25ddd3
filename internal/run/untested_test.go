package run

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
)

func TestWhatWasNotTestedFollowsFromTheRun(t *testing.T) {
	run := evidence.Run{
		Cluster:   evidence.Cluster{Kind: "lab", Nodes: []evidence.Node{{Architecture: "amd64"}, {Architecture: "amd64"}}},
		Scenarios: []evidence.Summary{{Scenario: "chaos"}},
	}
	said := strings.Join(notTested(run), "\n")
	assert.Regexp(t, `(?s)share one machine.*arm64, or any platform other than linux/amd64\n.*a change of a password.*\nsharding.*the scenario scaling`, said)
	assert.NotContains(t, said, "chaos")
	assert.Contains(t, notTested(evidence.Run{})[0], "never reached a cluster")

	run.Engine, run.Promise = evidence.EnginePostgres, evidence.Promise{Replication: evidence.Asynchronous}
	said = strings.Join(notTested(run), "\n")
	assert.Regexp(t, `(?s)since replication is asynchronous.*only MongoDB has those scenarios`, said)
	assert.NotContains(t, said, "the scenario binding")
}

func TestOnlyAJudgedCheckCoversAnEvent(t *testing.T) {
	const drain = "a drain of the members' nodes"
	for verdict, covered := range map[evidence.Verdict]bool{evidence.Pass: true, evidence.Fail: true, evidence.Skipped: false, evidence.Inconclusive: false} {
		said := notTested(evidence.Run{}, evidence.Scenario{Checks: []evidence.Check{{ID: "drain.majority-kept", Verdict: verdict}}})
		assert.Equal(t, !covered, slices.Contains(said, drain), verdict)
	}
}
