package check

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func wrote(value int64, start, end time.Duration, outcome Outcome) Operation {
	return Operation{Kind: OpWrite, Value: value, Start: start * time.Second, End: end * time.Second, Outcome: outcome}
}

func saw(start, end time.Duration, values ...int64) Operation {
	return Operation{Kind: OpRead, Seen: values, Start: start * time.Second, End: end * time.Second, Outcome: Confirmed}
}

func holding(member string, values ...int64) MemberState {
	return MemberState{Member: member, Lists: map[int64][]int64{0: values}}
}

func TestNoLostWrites(t *testing.T) {
	ops := []Operation{wrote(1, 0, 1, Confirmed), wrote(2, 2, 3, Ambiguous), wrote(3, 4, 5, Failed)}
	unread := MemberState{Member: "b", Error: "never caught up"}
	for name, c := range map[string]struct {
		final    []MemberState
		verdict  evidence.Verdict
		observed string
	}{
		"ambiguous write present or absent": {[]MemberState{holding("a", 1), holding("b", 1, 2)}, evidence.Pass, "each of 2 members"},
		"lost on one member":                {[]MemberState{holding("a", 1), holding("b", 2)}, evidence.Fail, "b lacks 1 of 1 confirmed writes: value 1"},
		"in the wrong list":                 {[]MemberState{{Member: "a", Lists: map[int64][]int64{7: {1}}}}, evidence.Fail, "value 1 in list 7"},
		"never sent":                        {[]MemberState{holding("a", 1, 9)}, evidence.Fail, "no client sent: value 9"},
		"failed write present":              {[]MemberState{holding("a", 1, 3)}, evidence.Fail, "whose write failed"},
		"applied twice":                     {[]MemberState{holding("a", 1, 1)}, evidence.Fail, "second copy of value 1"},
		"foreign document":                  {[]MemberState{{Member: "a", Lists: holding("a", 1).Lists, Foreign: []string{"x"}}}, evidence.Fail, "document x"},
		"member unread":                     {[]MemberState{holding("a", 1), unread}, evidence.Inconclusive, "never caught up"},
		"loss outweighs an unread member":   {[]MemberState{holding("a"), unread}, evidence.Fail, "a lacks"},
		"no members":                        {nil, evidence.Inconclusive, "no member"},
	} {
		t.Run(name, func(t *testing.T) {
			got := NoLostWrites(History{Operations: ops, Final: c.final})
			require.Equal(t, c.verdict, got.Verdict, got.Observed)
			require.Contains(t, got.Observed, c.observed)
		})
	}
}

func TestAReadConfirmsAnAmbiguousWrite(t *testing.T) {
	ops := []Operation{wrote(1, 0, 1, Confirmed), wrote(2, 0, 1, Ambiguous), wrote(3, 4, 5, Ambiguous), saw(2, 3, 1, 2)}
	require.Equal(t, evidence.Pass, NoLostWrites(History{Operations: ops, Final: []MemberState{holding("a", 1, 2, 3)}}).Verdict)
	for _, final := range []MemberState{holding("a", 1), holding("a", 1, 3), holding("a", 2, 1)} {
		got := NoLostWrites(History{Operations: ops, Final: []MemberState{final}})
		require.Equal(t, evidence.Fail, got.Verdict)
		require.Contains(t, got.Observed, "and was [1 2] at 3s")
	}
}

func TestAnEmptyHistoryPassesNothing(t *testing.T) {
	for _, got := range JudgeHistory(History{Final: []MemberState{holding("a")}}) {
		require.Equal(t, evidence.Inconclusive, got.Verdict, got.ID)
	}
}

func TestLinearizable(t *testing.T) {
	first := wrote(1, 0, 1, Confirmed)
	for name, c := range map[string]struct {
		ops      []Operation
		verdict  evidence.Verdict
		observed string
	}{
		"read after write":           {[]Operation{saw(2, 3, 1)}, evidence.Pass, "linearizable"},
		"concurrent writes swap":     {[]Operation{wrote(2, 0, 2, Confirmed), saw(3, 4, 2, 1)}, evidence.Pass, "linearizable"},
		"ambiguous write lands late": {[]Operation{wrote(2, 2, 3, Ambiguous), saw(4, 5, 1), saw(6, 7, 1, 2)}, evidence.Pass, "1 ambiguous"},
		"stale read":                 {[]Operation{saw(2, 3)}, evidence.Fail, "the read at 2s missed value 1, confirmed at 1s"},
		"ambiguous write is undone":  {[]Operation{wrote(2, 2, 3, Ambiguous), saw(4, 5, 1, 2), saw(6, 7, 1)}, evidence.Fail, "no order"},
		"read from the future":       {[]Operation{saw(2, 3, 1, 2), wrote(2, 4, 5, Ambiguous)}, evidence.Fail, "no order"},
		"failed write is read":       {[]Operation{wrote(2, 2, 3, Failed), saw(4, 5, 1, 2)}, evidence.Fail, "no order"},
		"writes out of order":        {[]Operation{wrote(2, 2, 3, Confirmed), saw(4, 5, 2, 1)}, evidence.Fail, "no order"},
		"reads disagree":             {[]Operation{wrote(2, 0, 1, Confirmed), saw(2, 3, 1, 2), saw(4, 5, 2, 1)}, evidence.Fail, "saw [2 1], but"},
		"a list starts anew":         {[]Operation{saw(2, 3, 1), wrote(2, 4, 5, Confirmed), wrote(3, 4, 5, Confirmed), saw(6, 7, 2, 3)}, evidence.Fail, "the read at 6s missed value 1"},
		"no reads":                   {nil, evidence.Inconclusive, "nothing to order"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Linearizable(History{Operations: append(c.ops, first)}, searchLimit)
			require.Equal(t, c.verdict, got.Verdict, got.Observed)
			require.Contains(t, got.Observed, c.observed)
		})
	}
}

func TestATimedOutSearchIsInconclusive(t *testing.T) {
	// Rejecting this takes a visit to every subset of the concurrent reads.
	ops := []Operation{wrote(1, 0, 1, Confirmed), saw(4, 5)}
	for range 60 {
		ops = append(ops, saw(2, 3, 1))
	}
	for _, limit := range []time.Duration{0, 20 * time.Millisecond} {
		got := Linearizable(History{Operations: ops}, limit)
		require.Equal(t, evidence.Inconclusive, got.Verdict)
		require.Contains(t, got.Observed, "timed out")
	}
}

func TestAmbiguousWritesDoNotBlowUpTheSearch(t *testing.T) {
	ops := []Operation{wrote(1000, 0, 1, Confirmed)}
	landed := []int64{1000}
	for value := int64(400); value > 0; value-- {
		ops = append(ops, wrote(value, 2, 3, Ambiguous))
		if value%2 == 0 {
			landed = append(landed, value)
		}
	}
	ops = append(ops, saw(4, 5, landed...))
	require.Equal(t, evidence.Pass, Linearizable(History{Operations: ops}, searchLimit).Verdict)
	require.Equal(t, evidence.Fail, Linearizable(History{Operations: append(ops, saw(6, 7, 1000))}, searchLimit).Verdict)
}

// steadyTraffic has a write and a read in each second from one to the other.
func steadyTraffic(from, to time.Duration, outcome Outcome, member string) []Operation {
	var ops []Operation
	for at := from; at < to; at++ {
		write, read := wrote(int64(at)+1, at, at+1, outcome), saw(at, at+1)
		write.Member, read.Outcome = member, outcome
		ops = append(ops, write, read)
	}
	return ops
}

func pauseOf(target string, start, end time.Duration) FaultWindow {
	return FaultWindow{Kind: "pause", Target: target, Start: start * time.Second, End: end * time.Second}
}

func TestEnoughTraffic(t *testing.T) {
	ops := append(steadyTraffic(0, 20, Confirmed, "a"), steadyTraffic(20, 30, Ambiguous, "a")...)
	ops = append(ops, steadyTraffic(40, 60, Confirmed, "a")...)
	for name, c := range map[string]struct {
		faults   []FaultWindow
		verdict  evidence.Verdict
		observed string
	}{
		"no faults":              {nil, evidence.Pass, "around 0 faults"},
		"nothing succeeds in it": {[]FaultWindow{pauseOf("a", 21, 29)}, evidence.Pass, "around 1 faults"},
		"overlapping faults":     {[]FaultWindow{pauseOf("b", 11, 13), pauseOf("a", 10, 15)}, evidence.Pass, "around 2 faults"},
		"too little before":      {[]FaultWindow{pauseOf("a", 4, 10)}, evidence.Inconclusive, "4 confirmed reads before pause of a"},
		"too little during":      {[]FaultWindow{pauseOf("a", 32, 38)}, evidence.Inconclusive, "0 operations during pause of a"},
		"too little after":       {[]FaultWindow{pauseOf("a", 50, 57)}, evidence.Inconclusive, "3 confirmed reads after pause of a"},
		"too little between":     {[]FaultWindow{pauseOf("a", 10, 20), pauseOf("b", 42, 50)}, evidence.Inconclusive, "before pause of b"},
	} {
		t.Run(name, func(t *testing.T) {
			got := EnoughTraffic(History{Operations: ops, Faults: c.faults})
			require.Equal(t, c.verdict, got.Verdict, got.Observed)
			require.Contains(t, got.Observed, c.observed)
		})
	}
}

func TestHistoryFigures(t *testing.T) {
	ops := append(steadyTraffic(0, 10, Confirmed, "a"), steadyTraffic(10, 21, Ambiguous, "a")...)
	ops = append(ops, steadyTraffic(21, 40, Confirmed, "b")...)
	ops = append(ops, steadyTraffic(40, 45, Confirmed, "c")...)
	ops[0].Start = -2 * time.Second
	h := History{Operations: ops, Faults: []FaultWindow{pauseOf("a", 10, 25), pauseOf("c", 30, 33)}}

	figures := map[string]float64{}
	for _, m := range HistoryFigures(h) {
		figures[m.Name] = m.Value
	}
	require.Equal(t, map[string]float64{
		"time to a new primary after pause of a": 12, "longest write outage": 12,
		"write latency p50": 1000, "write latency p95": 1000, "write latency p99": 3000,
		"read latency p50": 1000, "read latency p95": 1000, "read latency p99": 1000,
	}, figures)
	require.Equal(t, PrimaryTerm{"b", 22 * time.Second, 40 * time.Second}, Primaries(h)[1])
}

func TestAnOutageThatNeverEndsCounts(t *testing.T) {
	h := History{Operations: append(steadyTraffic(0, 5, Confirmed, "a"), steadyTraffic(5, 14, Failed, "")...)}
	require.Equal(t, 9*time.Second, LongestWriteOutage(h))
}

func TestReadHistoryNamesWhatIsWrong(t *testing.T) {
	var saved bytes.Buffer
	require.NoError(t, WriteHistory(&saved, History{Operations: []Operation{wrote(1, 0, 1, Confirmed), wrote(2, 2, 3, Failed)}}))
	text := saved.String()
	lines := strings.SplitAfter(text, "\n")
	for want, bad := range map[string]string{
		"the history is empty":                "",
		"line 1: the header is missing":       lines[1],
		"has version 2":                       strings.Replace(text, `"version":1`, `"version":2,"new":1`, 1),
		"announces 2 records, but 1 follow":   lines[0] + lines[1],
		"line 3: not a record":                text[:len(text)-9],
		"line 3: value 1 is written twice":    lines[0] + lines[1] + lines[1],
		`line 3: unknown outcome "lost"`:      strings.Replace(text, "failed", "lost", 1),
		`line 2: unknown kind "drop"`:         strings.Replace(text, "write", "drop", 1),
		`unknown field "clients"`:             strings.Replace(text, "client", "clients", 1),
		"the operation ends before it starts": strings.Replace(text, `"end":1`, `"end":-1`, 1),
		"line 2: want exactly one":            lines[0] + `{"fault":{},"final":{}}`,
		"line 2: text follows":                lines[0] + `{"fault":{}}{"fault":{}}`,
		"the fault ends before it starts":     lines[0] + `{"fault":{"start":1}}`,
	} {
		_, err := ReadHistory(strings.NewReader(bad))
		require.ErrorContains(t, err, want)
	}
}
