package progress

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func play(width func() int) string {
	var out strings.Builder
	d := New(&out)
	d.width = width
	d.Step("a", "first")
	d.Step("a", "a step with a long name")
	d.Done(evidence.Scenario{Scenario: "a", Verdict: evidence.Pass})
	d.Close()
	return out.String()
}

func TestPlainLinesAndLiveRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.Equal(t, "   0.0s  a: first\n   0.0s  a: a step with a long name\n   0.0s  a: pass\n", play(nil))
		const erase = "\r\x1b[1A\x1b[J"
		require.Equal(t, "     0s  a: first\n"+erase+"     0s  a: a step \n"+erase+"   0.0s  a: pass\n", play(func() int { return 20 }))
	})
}

func TestANoteIsOneSafeLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		New(&out).Note("a", "one\ntwo\x1b[2J")
		require.Equal(t, `   0.0s  a: one; two\x1b[2J`+"\n", out.String())
	})
}
