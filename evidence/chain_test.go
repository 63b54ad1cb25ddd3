package evidence

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChainSurvivesATearAtEveryByte(t *testing.T) {
	out := t.TempDir()
	first := begin(t, out, "a")
	whole := len(readFile(t, out, attemptsFile))
	require.NoError(t, first.Abort("why"))
	data := readFile(t, out, attemptsFile)

	for size := whole; size <= len(data); size++ {
		c, err := parseChain(bytes.Clone(data[:size]))
		require.NoError(t, err)
		_, err = c.extend(record{Event: eventStart, ID: "next"})
		require.NoError(t, err)
		require.Equal(t, data[:size], c.data[:size], "nothing is cut away")

		c, err = parseChain(c.data)
		require.NoError(t, err, "torn at %d", size)
		require.Equal(t, []string{first.ID(), "next"}, c.order)
		require.Equal(t, size >= len(data)-1, len(c.ends) == 1, "the end record counts once it is whole")
	}
}

func TestEveryByteBeforeTheLastRecordIsCovered(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, begin(t, out, "a").Abort("why"))
	begin(t, out)
	data := readFile(t, out, attemptsFile)
	for i := range bytes.LastIndexByte(data[:len(data)-1], '\n') + 1 {
		changed := bytes.Clone(data)
		changed[i] ^= 1
		c, err := parseChain(changed)
		require.True(t, err != nil || c.foreign != nil, "byte %d", i)
	}
}

func TestEarlierAttemptsShowInTheNextRun(t *testing.T) {
	out := t.TempDir()
	passed := begin(t, out, "a")
	require.NoError(t, passed.WriteScenario(scenarioWith("a", Pass)))
	require.Equal(t, Pass, seal(t, passed).Verdict)
	_, err := Begin(out, Attempt{Image: "sha256:other"})
	require.NoError(t, err)
	aborted, killed := begin(t, out), begin(t, out)
	require.NoError(t, aborted.Abort("why"))
	torn := append(readFile(t, out, attemptsFile), `{"formatVersion":1,"prev`...)
	require.NoError(t, os.WriteFile(filepath.Join(out, attemptsFile), torn, 0o644))

	w := begin(t, out)
	begin(t, out)
	assert.Equal(t, []Outcome{{aborted.ID(), aborted.start.Time, Inconclusive}, {killed.ID(), killed.start.Time, ""}}, seal(t, w).Earlier)
}

func TestBeginRefusesABrokenChain(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, begin(t, out).Abort("why"))
	_, cut, _ := bytes.Cut(readFile(t, out, attemptsFile), []byte("\n"))
	require.NoError(t, os.WriteFile(filepath.Join(out, attemptsFile), cut, 0o644))

	_, err := Begin(out, Attempt{})
	require.ErrorContains(t, err, "attempts.jsonl: line 1 breaks the chain")
	assert.Equal(t, cut, readFile(t, out, attemptsFile))
	entries, err := os.ReadDir(out)
	require.NoError(t, err)
	assert.Len(t, entries, 2, "the chain and the first run")
}

func TestChainDeletedDuringTheRun(t *testing.T) {
	out := t.TempDir()
	w := begin(t, out, "a")
	require.NoError(t, w.WriteScenario(scenarioWith("a", Pass)))
	require.NoError(t, os.Remove(filepath.Join(out, attemptsFile)))

	_, err := w.Seal(testRun(), nil)
	require.ErrorContains(t, err, "not under way")
	assert.Equal(t, Inconclusive, intact(t, w.Dir()).Run.Verdict)
	seal(t, begin(t, out))
}
