package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/assay/assay/evidence"
)

// Linearizable judges whether the operations on each list can be put in one order that respects
// real time and explains every read. A search that outlasts the limit is inconclusive.
// Under an asynchronous promise, the writes that failovers undid are taken out first.
func Linearizable(h History, limit time.Duration) evidence.Check {
	rest, lost := h.afterFailovers()
	c := ordered(rest, limit)
	if !h.asynchronous() {
		return c
	}
	c.Expected = linearizable.ExpectedIfDeclared + " (declared: " + linearizable.Declaration + ")"
	if _, read := h.holders(); read == 0 && c.Verdict == evidence.Fail && len(Primaries(h)) > 1 {
		c.Verdict, c.Observed = evidence.Inconclusive, "no member's final state shows which writes the failovers lost, and with all of them: "+c.Observed
	} else if len(lost) > 0 {
		c.Observed = fmt.Sprintf("without the %d confirmed writes that failovers lost, %s", len(lost), c.Observed)
	}
	return c
}

func ordered(h History, limit time.Duration) evidence.Check {
	lists := map[int64][]Operation{}
	for _, op := range h.Operations {
		lists[op.Key] = append(lists[op.Key], op)
	}
	deadline := time.Now().Add(limit)
	var illegal []string
	undecided := 0
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		switch searchOrder(lists[key], time.Until(deadline)) {
		case porcupine.Illegal:
			illegal = append(illegal, fmt.Sprintf("list %d: %s", key, explainDisorder(lists[key])))
		case porcupine.Unknown:
			undecided++
		}
	}
	reads, writes := len(h.Confirmed(OpRead)), len(h.Confirmed(OpWrite))
	switch {
	case len(illegal) > 0:
		return linearizable.Result(evidence.Fail, firstFew(illegal, "; "))
	case undecided > 0:
		return linearizable.Result(evidence.Inconclusive, fmt.Sprintf("the search timed out after %s with %d of %d lists undecided", limit, undecided, len(lists)))
	case reads == 0 || writes == 0:
		return linearizable.Result(evidence.Inconclusive, fmt.Sprintf("nothing to order: %d confirmed writes and %d confirmed reads", writes, reads))
	default:
		return linearizable.Result(evidence.Pass, fmt.Sprintf("%d confirmed writes, %d ambiguous writes and %d reads on %d lists are linearizable",
			writes, countAmbiguous(h.Operations), reads, len(lists)))
	}
}

// searchOrder runs porcupine on one list.
//
// An ambiguous write never returns, so each one could double the search. Two reductions, neither of
// which changes the answer, prevent that. An ambiguous write that no read saw can be placed last,
// so it is left out. And a list only grows, so the longest read fixes the order of all the writes
// that were seen, which leaves the length of the list as the whole state.
func searchOrder(ops []Operation, limit time.Duration) porcupine.CheckResult {
	if limit <= 0 { // To porcupine, zero means no limit.
		return porcupine.Unknown
	}
	order := longestRead(ops).Seen
	var calls []porcupine.Operation
	for _, op := range ops {
		call := porcupine.Operation{Input: op, Call: int64(op.Start), Return: int64(op.End)}
		switch {
		case op.Outcome == Confirmed:
			calls = append(calls, call)
		case op.Outcome == Ambiguous && op.Kind == OpWrite && slices.Contains(order, op.Value):
			call.Return = math.MaxInt64
			calls = append(calls, call)
		}
	}
	return porcupine.CheckOperationsTimeout(growingList(order), calls, limit)
}

// growingList models a list whose first values are known to be order.
func growingList(order []int64) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, _ any) (bool, any) {
			length, op := state.(int), input.(Operation)
			if op.Kind == OpRead {
				return length <= len(order) && slices.Equal(op.Seen, order[:length]), length
			}
			return length >= len(order) || order[length] == op.Value, length + 1
		},
	}
}

func longestRead(ops []Operation) Operation {
	var longest Operation
	for _, op := range ops {
		if op.Kind == OpRead && op.Outcome == Confirmed && len(op.Seen) > len(longest.Seen) {
			longest = op
		}
	}
	return longest
}

// explainDisorder looks for the simplest reason why a list that porcupine rejected has no order.
func explainDisorder(ops []Operation) string {
	list := History{Operations: ops}
	longest, reads, writes := longestRead(ops), list.Confirmed(OpRead), list.Confirmed(OpWrite)
	// A loss comes first, since it also makes the reads before it disagree with those after it.
	for _, read := range reads {
		for _, write := range writes {
			if write.End < read.Start && !slices.Contains(read.Seen, write.Value) {
				return fmt.Sprintf("the read at %s missed value %d, confirmed at %s", read.Start.Round(time.Millisecond), write.Value, write.End.Round(time.Millisecond))
			}
		}
	}
	for _, read := range reads {
		if !slices.Equal(read.Seen, longest.Seen[:len(read.Seen)]) {
			return fmt.Sprintf("the read at %s saw %v, but the read at %s saw %v", read.Start.Round(time.Millisecond), read.Seen, longest.Start.Round(time.Millisecond), longest.Seen)
		}
	}
	return fmt.Sprintf("no order of its %d operations explains the reads, of which the longest saw %v", len(ops), longest.Seen)
}
