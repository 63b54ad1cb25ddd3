package check

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/testkit/fuzztest"
)

// FuzzHistory holds that any history that is accepted can be judged, and is judged alike once saved again.
func FuzzHistory(f *testing.F) {
	var sample bytes.Buffer
	require.NoError(f, WriteHistory(&sample, History{
		Operations: []Operation{
			{Kind: OpWrite, Key: 1, Value: 1, Start: 1, End: 2, Outcome: Confirmed, Member: "a"},
			{Kind: OpWrite, Key: 1, Value: 2, Start: 3, End: 6, Outcome: Ambiguous},
			{Kind: OpRead, Key: 1, Seen: []int64{1, 2}, Start: 5, End: 7, Outcome: Confirmed},
		},
		Faults: []FaultWindow{{Kind: "pause", Target: "a", Start: 3, End: 4}},
		Final:  []MemberState{{Member: "a", Lists: map[int64][]int64{1: {1, 2}}}},
	}))
	fuzztest.Run(f, [][]byte{sample.Bytes()}, func(t *testing.T, data []byte) {
		h, err := ReadHistory(bytes.NewReader(data))
		var saved bytes.Buffer
		if err != nil || WriteHistory(&saved, h) != nil {
			require.NotEqual(t, sample.Bytes(), data)
			return
		}
		again, err := ReadHistory(&saved)
		require.NoError(t, err)
		require.Equal(t, JudgeHistory(h), JudgeHistory(again))
		require.Equal(t, HistoryFigures(h), HistoryFigures(again))
	})
}

// FuzzStaleCase gets a case on one line and its trace on the rest. A trace with a gap never passes.
func FuzzStaleCase(f *testing.F) {
	var samples [][]byte
	for _, c := range []StaleCase{
		exposedCase(),
		exposedCase(answered(trace.Update, sets, atVersion(newSet, "30"))).changed(1, func(c *ObjectChange) { c.Content = "other" }),
	} {
		var sample bytes.Buffer
		require.NoError(f, json.NewEncoder(&sample).Encode(c))
		require.NoError(f, c.Trace.Write(&sample))
		samples = append(samples, sample.Bytes())
	}
	fuzztest.Run(f, samples, func(t *testing.T, data []byte) {
		record, entries, _ := bytes.Cut(data, []byte("\n"))
		cases, _ := ReadStaleCases(fstest.MapFS{StreamingRefused + "/" + StaleCaseFile: {Data: record}, StreamingRefused + "/" + TraceFile: {Data: entries}})
		for _, c := range cases {
			c.Episode()
			for _, check := range staleChecks {
				require.False(t, check.judge(c).Verdict == evidence.Pass && c.Trace.Complete() != nil, check.ID)
			}
		}
	})
}

func TestOversizedRecordingsAreRefused(t *testing.T) {
	large := &fstest.MapFile{Data: make([]byte, maxRecording+1)}
	folder := fstest.MapFS{
		HistoryFile: large, ContainersFile: large,
		StreamingRefused + "/" + StaleCaseFile: {Data: []byte("{}")}, StreamingRefused + "/" + TraceFile: large,
	}
	assert.ErrorContains(t, failureOf(LoadHistory, folder), "history.jsonl is larger than the limit of 128 MiB")
	assert.ErrorContains(t, failureOf(LoadContainers, folder), "containers.json is larger than the limit of 16 MiB")
	assert.ErrorContains(t, failureOf(ReadStaleCases, folder), "trace.jsonl is larger than the limit of 128 MiB")
	_, err := trace.Read(strings.NewReader(strings.Repeat("{}", 500_001)))
	assert.ErrorContains(t, err, "more than the limit of 500000 entries")
}

func failureOf[T any](load func(fs.FS) (T, error), folder fs.FS) error {
	_, err := load(folder)
	return err
}
