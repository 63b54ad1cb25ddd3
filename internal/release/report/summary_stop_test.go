package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func TestWhatStoppedARunIsSaidOnce(t *testing.T) {
	const why = "the apiserver was not ready: /readyz fails on etcd"
	stopped := evidence.Scenario{Scenario: "a", Problems: []string{"stopped: " + why}, Checks: []evidence.Check{
		{ID: "x", Verdict: evidence.Inconclusive, Observed: "waiting for peace: " + why + "; last saw: war"},
	}}
	text := Summary("out", evidence.Run{Problems: []string{"stopped: " + why}}, []evidence.Scenario{stopped, stopped})
	require.Equal(t, 1, strings.Count(text, why), text)
	require.Contains(t, text, "last saw: war")
}
