package evidence

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSealEmpty(t *testing.T) {
	w, err := Begin(t.TempDir(), Attempt{Scenarios: []string{"a"}})
	require.NoError(t, err)
	require.NoError(t, w.WriteFile("a/b/c.log", []byte("x")))
	require.NoError(t, w.WriteScenario(Scenario{Scenario: "a"}))
	run, err := w.Seal(Run{}, nil)
	require.NoError(t, err)
	require.Equal(t, Inconclusive, run.Verdict)
	require.Len(t, run.Files, 3)
}
