package check

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/assay/assay/evidence"
)

// checkSeeded runs a property on the same cases every time, unless -rapid.seed asks for others.
func checkSeeded(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	rapid.Check(t, property)
}

// legalHistory runs operations on a correct store, one each ten ticks, and blurs what the clients
// know: when each took effect, and for an ambiguous write whether it did.
func legalHistory(t *rapid.T, most int) History {
	lists := map[int64][]int64{0: {1}}
	ops := []Operation{{Kind: OpWrite, Value: 1, Outcome: Confirmed}, {Kind: OpRead, Seen: []int64{1}, Outcome: Confirmed}}
	blur := rapid.Map(rapid.IntRange(0, 35), func(n int) time.Duration { return time.Duration(n) })
	for i := range rapid.IntRange(0, most).Draw(t, "operations") {
		at := time.Duration(10 * (i + 1))
		op := Operation{Key: rapid.Int64Range(0, 1).Draw(t, "key"), Start: at - blur.Draw(t, "early"), End: at + blur.Draw(t, "late")}
		if rapid.Bool().Draw(t, "read") {
			op.Kind, op.Outcome, op.Seen = OpRead, Confirmed, slices.Clone(lists[op.Key])
			ops = append(ops, op)
			continue
		}
		op.Kind, op.Value = OpWrite, int64(i+2)
		op.Outcome = rapid.SampledFrom([]Outcome{Confirmed, Ambiguous, Failed}).Draw(t, "outcome")
		if op.Outcome == Confirmed || op.Outcome == Ambiguous && rapid.Bool().Draw(t, "lands") {
			lists[op.Key] = append(lists[op.Key], op.Value)
		}
		if op.Outcome == Ambiguous {
			op.End = op.Start
		}
		ops = append(ops, op)
	}
	return History{Operations: ops, Final: []MemberState{{Member: "a", Lists: lists}}}
}

func TestLegalHistoriesPass(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		h := legalHistory(t, 200)
		for _, got := range []evidence.Check{NoLostWrites(h), Linearizable(h, searchLimit)} {
			require.Equal(t, evidence.Pass, got.Verdict, got.Observed)
		}
	})
}

func TestAnyLostWriteIsNamed(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		h := legalHistory(t, 60)
		lost := rapid.SampledFrom(h.Confirmed(OpWrite)).Draw(t, "lost")
		lists := h.Final[0].Lists
		lists[lost.Key] = slices.DeleteFunc(lists[lost.Key], func(v int64) bool { return v == lost.Value })
		got := NoLostWrites(h)
		require.Equal(t, evidence.Fail, got.Verdict)
		require.Contains(t, got.Observed, fmt.Sprintf("value %d (list %d,", lost.Value, lost.Key))
	})
}

// plainlyLinearizable searches with the obvious model of the two lists and no reduction.
func plainlyLinearizable(h History) bool {
	var calls []porcupine.Operation
	for _, op := range h.Operations {
		call := porcupine.Operation{Input: op, Call: int64(op.Start), Return: int64(op.End)}
		if op.Outcome == Ambiguous {
			call.Return = math.MaxInt64
		}
		if op.Outcome != Failed {
			calls = append(calls, call)
		}
	}
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return [2]string{} },
		Step: func(state, input, _ any) (bool, any) {
			lists, op := state.([2]string), input.(Operation)
			if op.Kind == OpWrite {
				lists[op.Key] += fmt.Sprint(op.Value, ",")
				return true, lists
			}
			seen := ""
			for _, value := range op.Seen {
				seen += fmt.Sprint(value, ",")
			}
			return seen == lists[op.Key], lists
		},
	}, calls)
}

func TestTheReductionsKeepTheAnswer(t *testing.T) {
	answers := map[bool]int{}
	checkSeeded(t, func(t *rapid.T) {
		h := legalHistory(t, 9)
		op := &h.Operations[rapid.IntRange(0, len(h.Operations)-1).Draw(t, "changed")]
		if op.Kind == OpRead && rapid.Bool().Draw(t, "other values") {
			op.Seen = rapid.SliceOfN(rapid.Int64Range(1, 5), 0, 3).Draw(t, "seen")
		} else {
			shift := time.Duration(rapid.IntRange(-80, 80).Draw(t, "shift"))
			op.Start, op.End = op.Start+shift, op.End+shift
		}
		want := plainlyLinearizable(h)
		answers[want]++
		require.Equal(t, want, Linearizable(h, searchLimit).Verdict == evidence.Pass)
	})
	require.Len(t, answers, 2, "the cases must include legal and illegal histories")
}

func TestASavedHistoryComesBackTheSame(t *testing.T) {
	checkSeeded(t, func(t *rapid.T) {
		h := legalHistory(t, 30)
		h.Started, h.Faults = time.Unix(1e9, 5).UTC(), []FaultWindow{pauseOf("a", 1, 2)}
		var saved bytes.Buffer
		require.NoError(t, WriteHistory(&saved, h))
		got, err := ReadHistory(&saved)
		require.NoError(t, err)
		require.Equal(t, h, got)
	})
}
