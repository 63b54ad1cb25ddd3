package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
)

// listEntry is one value in one list.
type listEntry struct{ key, value int64 }

// NoLostWrites judges whether each confirmed write is on every final member, and nothing is there
// that no client sent. An ambiguous write may be present or absent, unless a read has confirmed it.
// Under an asynchronous promise, failovers may lose writes up to its limit.
func NoLostWrites(h History) evidence.Check {
	rest, lost := h.afterFailovers()
	c := allKept(rest)
	if !h.asynchronous() {
		return c
	}
	c.Expected = noLostWrites.ExpectedIfDeclared + " (declared: " + noLostWrites.Declaration + ")"
	if len(lost) > h.Promise.MaxLostWrites {
		c.Verdict = evidence.Fail
	}
	if len(lost) > 0 {
		c.Observed = DescribeLoss(lost, h.Promise) + "; apart from those, " + c.Observed
	}
	return c
}

// DescribeLoss counts and names writes that were lost at failovers.
func DescribeLoss(lost []Operation, promise evidence.Promise) string {
	names := make([]string, len(lost))
	for i, op := range lost {
		names[i] = fmt.Sprintf("value %d (list %d, confirmed by %s at %s)", op.Value, op.Key, op.Member, op.End.Round(time.Millisecond))
	}
	return fmt.Sprintf("failovers lost %d confirmed writes, and the limit is %d: %s", len(lost), promise.MaxLostWrites, firstFew(names, ", "))
}

func allKept(h History) evidence.Check {
	confirmed, reads := h.Confirmed(OpWrite), h.Confirmed(OpRead)
	outcomes := writeOutcomes(h.Operations)
	var violations, unread []string
	for _, state := range h.Final {
		if state.Error != "" {
			unread = append(unread, state.Member+" was not read: "+state.Error)
			continue
		}
		if lost := LostWrites(confirmed, state); lost != "" {
			violations = append(violations, lost)
		} else if undone := undoneReads(reads, state); len(undone) > 0 {
			violations = append(violations, state.Member+" no longer holds what was read: "+firstFew(undone, ", "))
		}
		if unsent := unsentEntries(outcomes, state); len(unsent) > 0 {
			violations = append(violations, state.Member+" holds what no client sent: "+firstFew(unsent, ", "))
		}
	}
	switch {
	case len(violations) > 0:
		return noLostWrites.Result(evidence.Fail, strings.Join(violations, "; "))
	case len(unread) > 0:
		return noLostWrites.Result(evidence.Inconclusive, strings.Join(unread, "; "))
	case len(h.Final) == 0:
		return noLostWrites.Result(evidence.Inconclusive, "no member's final state was read")
	case len(confirmed) == 0:
		return noLostWrites.Result(evidence.Inconclusive, "no write was confirmed")
	default:
		return noLostWrites.Result(evidence.Pass, fmt.Sprintf("all %d confirmed writes are on each of %d members; %d more were ambiguous",
			len(confirmed), len(h.Final), countAmbiguous(h.Operations)))
	}
}

// LostWrites names those of the writes that the member lacks, or returns "" if it has them all.
func LostWrites(writes []Operation, state MemberState) string {
	held := make(map[listEntry]bool, len(writes))
	for key, list := range state.Lists {
		for _, value := range list {
			held[listEntry{key, value}] = true
		}
	}
	var lost []string
	for _, op := range writes {
		if !held[listEntry{op.Key, op.Value}] {
			lost = append(lost, fmt.Sprintf("value %d (list %d, confirmed at %s)", op.Value, op.Key, op.End.Round(time.Millisecond)))
		}
	}
	if len(lost) == 0 {
		return ""
	}
	return fmt.Sprintf("%s lacks %d of %d confirmed writes: %s", state.Member, len(lost), len(writes), firstFew(lost, ", "))
}

// undoneReads names the lists that do not begin with what a read returned, since a list only grows.
func undoneReads(reads []Operation, state MemberState) []string {
	var undone []string
	named := map[int64]bool{}
	for _, read := range reads {
		list := state.Lists[read.Key]
		if !named[read.Key] && !slices.Equal(read.Seen, list[:min(len(list), len(read.Seen))]) {
			named[read.Key] = true
			undone = append(undone, fmt.Sprintf("list %d is %v, and was %v at %s", read.Key, list, read.Seen, read.End.Round(time.Millisecond)))
		}
	}
	return undone
}

func writeOutcomes(ops []Operation) map[listEntry]Outcome {
	outcomes := make(map[listEntry]Outcome, len(ops)/2)
	for _, op := range ops {
		if op.Kind == OpWrite {
			outcomes[listEntry{op.Key, op.Value}] = op.Outcome
		}
	}
	return outcomes
}

// unsentEntries names what a member holds beyond one copy of each write that may have happened.
func unsentEntries(outcomes map[listEntry]Outcome, state MemberState) []string {
	var unsent []string
	for _, key := range slices.Sorted(maps.Keys(state.Lists)) {
		seen := map[listEntry]bool{}
		for _, value := range state.Lists[key] {
			entry := listEntry{key, value}
			switch outcome, written := outcomes[entry]; {
			case !written:
				unsent = append(unsent, fmt.Sprintf("value %d in list %d", value, key))
			case outcome == Failed:
				unsent = append(unsent, fmt.Sprintf("value %d in list %d, whose write failed", value, key))
			case seen[entry]:
				unsent = append(unsent, fmt.Sprintf("a second copy of value %d in list %d", value, key))
			}
			seen[entry] = true
		}
	}
	for _, id := range state.Foreign {
		unsent = append(unsent, "document "+id)
	}
	return unsent
}

func countAmbiguous(ops []Operation) int {
	n := 0
	for _, op := range ops {
		if op.Outcome == Ambiguous {
			n++
		}
	}
	return n
}
