package check

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
)

func writeOn(member string, value int64) Operation {
	return Operation{Kind: OpWrite, Value: value, Member: member, Outcome: Confirmed}
}

func readOn(member string, seen ...int64) Operation {
	return Operation{Kind: OpRead, Seen: seen, Member: member, Outcome: Confirmed}
}

// inTurn is an asynchronous history of one list with a limit of 2, in which no operations overlap, and a fault holds throughout.
func inTurn(ops []Operation, final ...[]int64) History {
	h := History{Promise: evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: 2}, Faults: []FaultWindow{{End: time.Minute}}}
	for i, op := range ops {
		op.Start = time.Duration(i) * time.Second
		op.End = op.Start + time.Millisecond
		h.Operations = append(h.Operations, op)
	}
	for i, list := range final {
		h.Final = append(h.Final, MemberState{Member: string(rune('a' + i)), Lists: map[int64][]int64{0: list}})
	}
	return h
}

func failover() History {
	return inTurn([]Operation{writeOn("a", 1), writeOn("a", 2), writeOn("a", 3), readOn("a", 1, 2, 3), writeOn("b", 4), readOn("b", 1, 4)}, []int64{1, 4}, []int64{1, 4})
}

func TestOnlyWhatAFailoverLostIsExcused(t *testing.T) {
	const pass, fail = evidence.Pass, evidence.Fail
	w, r := writeOn, readOn
	unsure, refused := w("a", 2), w("a", 2)
	unsure.Outcome, refused.Outcome = Ambiguous, Failed
	type ops = []Operation
	kept := []int64{1, 4}
	for name, tc := range map[string]struct {
		history       History
		excused       int
		writes, order evidence.Verdict
	}{
		"at the limit":                   {failover(), 2, pass, pass},
		"past the limit":                 {inTurn(ops{w("a", 1), w("a", 2), w("a", 3), w("a", 5), w("b", 4), r("b", 1, 4)}, kept), 3, fail, pass},
		"beside the new primary":         {inTurn(ops{w("a", 1), w("a", 2), w("b", 4), r("b", 1, 4), w("a", 3)}, kept), 2, pass, pass},
		"read but never confirmed":       {inTurn(ops{w("a", 1), unsure, r("a", 1, 2), w("b", 4), r("b", 1, 4)}, kept), 0, pass, pass},
		"read though it was refused":     {inTurn(ops{w("a", 1), refused, r("a", 1, 2), w("b", 4), r("b", 1, 4)}, kept), 0, fail, fail},
		"read before it was sent":        {inTurn(ops{w("a", 1), r("a", 1, 2), w("a", 2), w("b", 4), r("b", 1, 4)}, kept), 0, fail, fail},
		"with no failover":               {inTurn(ops{w("a", 1), w("a", 2), w("a", 4), r("a", 1, 4)}, kept), 0, fail, fail},
		"the last, with no failover":     {inTurn(ops{w("a", 1), w("a", 4), r("a", 1, 4), w("a", 2)}, kept), 0, fail, pass},
		"before a write that lasted":     {inTurn(ops{w("a", 2), w("a", 1), w("b", 4), r("b", 1, 4)}, kept), 0, fail, fail},
		"by the new primary":             {inTurn(ops{w("a", 1), w("b", 2), w("b", 4), r("b", 1, 4)}, kept), 0, fail, fail},
		"after it survived the failover": {inTurn(ops{w("a", 1), w("a", 2), r("b", 1, 2), w("b", 4), r("b", 1, 4)}, kept), 0, fail, fail},
		"before the failover":            {inTurn(ops{w("a", 1), w("a", 2), r("a", 1), w("b", 4), r("b", 1, 4)}, kept), 0, fail, fail},
		"on only some members":           {inTurn(ops{w("a", 1), w("a", 2), w("b", 4), r("b", 1, 4)}, []int64{1, 4, 2}, kept), 0, fail, fail},
		"beside a stale read":            {inTurn(ops{w("a", 1), w("a", 2), w("b", 4), r("a", 1, 2)}, kept), 1, pass, fail},
		"all of them":                    {inTurn(ops{w("a", 1), w("b", 4), r("b", 4)}, nil), 0, fail, fail},
		"with no member read":            {inTurn(failover().Operations), 0, evidence.Inconclusive, evidence.Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			judged := JudgeHistory(tc.history)
			assert.Len(t, tc.history.LostAtFailover(), tc.excused)
			assert.Equal(t, tc.writes, judged[0].Verdict, judged[0].Observed)
			assert.Equal(t, tc.order, judged[1].Verdict, judged[1].Observed)
		})
	}
}

func TestOnlyAFaultExcusesALossAndOnlyOfWhatWasNotReplicated(t *testing.T) {
	const ms = time.Millisecond
	for name, tc := range map[string]struct {
		faults     []FaultWindow
		replicated []time.Duration
		excused    int
	}{
		"a planned switchover":              {nil, nil, 0},
		"a fault after the switchover":      {[]FaultWindow{{Start: 4500 * ms, End: 5000 * ms}}, nil, 0},
		"a fault that the database is over": {[]FaultWindow{{Start: 100 * ms, End: 200 * ms}}, []time.Duration{500 * ms}, 0},
		"a fault that has just ended":       {[]FaultWindow{{Start: 100 * ms, End: 200 * ms}}, nil, 2},
		"a kill":                            {[]FaultWindow{{Start: 3500 * ms, End: 3600 * ms}}, []time.Duration{500 * ms, 6000 * ms}, 2},
		"a write that all members had":      {[]FaultWindow{{Start: 3500 * ms, End: 3600 * ms}}, []time.Duration{1500 * ms}, 1},
	} {
		h := failover()
		h.Faults, h.Replicated = tc.faults, tc.replicated
		assert.Len(t, h.LostAtFailover(), tc.excused, name)
		assert.Equal(t, tc.excused == 2, NoLostWrites(h).Verdict == evidence.Pass, name)
	}
}

func TestALossIsNamedAndMeasured(t *testing.T) {
	h := failover()
	assert.Contains(t, NoLostWrites(h).Observed, "failovers lost 2 confirmed writes, and the limit is 2: value 2 (list 0, confirmed by a at 1.001s), value 3")
	assert.Contains(t, HistoryFigures(h), evidence.Measurement{Name: evidence.LostAtFailover, Value: 2, Unit: "writes"})
	assert.Equal(t, failover(), h, "judging changes nothing")

	h.Promise = evidence.Promise{Replication: evidence.Synchronous}
	assert.Equal(t, h.Operations[1:3], h.Lost())
	assert.Empty(t, h.LostAtFailover())
	assert.Empty(t, LossFigures(h))
	assert.Equal(t, evidence.Fail, NoLostWrites(h).Verdict)
	assert.Equal(t, evidence.Fail, Linearizable(h, time.Minute).Verdict)
}

func TestASavedHistoryKeepsItsPromise(t *testing.T) {
	var file bytes.Buffer
	saved := failover()
	saved.Replicated = []time.Duration{time.Second}
	require.NoError(t, WriteHistory(&file, saved))
	text := file.String()
	h, err := ReadHistory(&file)
	require.NoError(t, err)
	assert.Equal(t, saved.Promise, h.Promise)
	assert.Equal(t, saved.Replicated, h.Replicated)

	_, err = ReadHistory(strings.NewReader(strings.Replace(text, evidence.Asynchronous, "eventual", 1)))
	assert.ErrorContains(t, err, `unknown promise "eventual"`)
}
