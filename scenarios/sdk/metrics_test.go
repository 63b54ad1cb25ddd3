package sdk

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheChosenSeriesAreSummed(t *testing.T) {
	m := &Metrics{Inserts: []string{"ops", "repl"}, Labels: map[string]string{"type": "insert"}}
	total, err := m.sum(strings.NewReader("# TYPE ops counter\nops{type=\"insert\"} 3\nops{type=\"query\"} 50\nrepl{type=\"insert\"} 4\n"))
	require.NoError(t, err)
	require.InDelta(t, 7, total, 0)
	_, err = m.sum(strings.NewReader("other 1\n"))
	require.ErrorContains(t, err, "no series")
}
