package check

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/assay/assay/evidence"
)

// Lost returns the confirmed writes that some final member lacks, in the order of their acknowledgement,
// whatever was promised. A member that was not read shows nothing.
func (h History) Lost() []Operation {
	holders, read := h.holders()
	return slices.DeleteFunc(h.Confirmed(OpWrite), func(op Operation) bool { return holders[op.entry()] == read })
}

// LostAtFailover returns those of Lost that a failover explains, if the promise is asynchronous.
func (h History) LostAtFailover() []Operation {
	_, lost := h.afterFailovers()
	return lost
}

func (h History) asynchronous() bool { return h.Promise.Replication == evidence.Asynchronous }

func (op Operation) entry() listEntry { return listEntry{op.Key, op.Value} }

// holders counts the final members that hold each value, and those that were read.
func (h History) holders() (holders map[listEntry]int, read int) {
	holders = map[listEntry]int{}
	for _, state := range h.Final {
		if state.Error != "" {
			continue
		}
		read++
		for key, list := range state.Lists {
			for _, value := range slices.Compact(slices.Sorted(slices.Values(list))) {
				holders[listEntry{key, value}]++
			}
		}
	}
	return holders, read
}

// afterFailovers returns the history as if the writes that failovers undid had never been sent, and
// the confirmed ones among them. Under a synchronous promise it takes nothing out.
func (h History) afterFailovers() (rest History, lost []Operation) {
	if !h.asynchronous() {
		return h, nil
	}
	undone := h.undoneByFailovers()
	rest, rest.Operations = h, nil
	for _, op := range h.Operations {
		if op.Kind == OpRead {
			op.Seen = slices.DeleteFunc(slices.Clone(op.Seen), func(value int64) bool { return undone[listEntry{op.Key, value}] })
		}
		if op.Kind == OpRead || !undone[op.entry()] {
			rest.Operations = append(rest.Operations, op)
		}
	}
	return rest, slices.DeleteFunc(h.Confirmed(OpWrite), func(op Operation) bool { return !undone[op.entry()] })
}

// undoneByFailovers finds the writes that were confirmed or read, and that went as a failover makes them go.
// A replica has its primary's log up to some point, so a failover takes the end of that log from all members alike.
func (h History) undoneByFailovers() map[listEntry]bool {
	holders, _ := h.holders()
	kept := keptWrites(slices.DeleteFunc(h.Confirmed(OpWrite), func(op Operation) bool { return holders[op.entry()] == 0 }))
	slices.SortStableFunc(kept, func(a, b Operation) int { return cmp.Compare(a.Start, b.Start) })
	reads := map[int64][]Operation{}
	for _, read := range h.Confirmed(OpRead) {
		reads[read.Key] = append(reads[read.Key], read)
	}
	undone := map[listEntry]bool{}
	for _, write := range h.Operations {
		if write.Kind != OpWrite || write.Outcome == Failed || holders[write.entry()] > 0 || !h.exposed(write, kept) {
			continue
		}
		known := write.Outcome == Confirmed
		explained := !known || kept.deposed(write)
		for _, read := range reads[write.Key] {
			if i := slices.Index(read.Seen, write.Value); i >= 0 {
				outlived := slices.ContainsFunc(read.Seen[i+1:], func(later int64) bool { return holders[listEntry{write.Key, later}] > 0 })
				known, explained = true, explained && kept.deposed(read) && !outlived && read.End >= write.Start && !slices.Contains(read.Seen[i+1:], write.Value)
			} else if write.Outcome == Confirmed && read.Member == write.Member && read.Start > write.End && kept.after(read) == kept.after(write) {
				explained = false // Its own member lacked it before another had taken over.
			}
		}
		if known && explained {
			undone[write.entry()] = true
		}
	}
	return undone
}

// exposed says whether a fault came before the write's primary was replaced, with no time between the write
// and the fault at which all members were known to agree. A planned switchover has no reason to lose anything.
func (h History) exposed(write Operation, kept keptWrites) bool {
	replaced := write.End
	if next := kept.after(write); next < len(kept) {
		replaced = kept[next].End
	}
	return slices.ContainsFunc(h.Faults, func(f FaultWindow) bool {
		return f.Start <= replaced && !slices.ContainsFunc(h.Replicated, func(at time.Duration) bool {
			return min(write.End, f.End) < at && at < max(write.Start, f.Start)
		})
	})
}

// keptWrites are the confirmed writes that are still there, in the order of their starts.
type keptWrites []Operation

// after returns the place of the first that began after an operation had ended.
func (kept keptWrites) after(op Operation) int {
	return sort.Search(len(kept), func(i int) bool { return kept[i].Start > op.End })
}

// deposed says whether the member that answered was at the end of its time as the primary: the next
// write that lasted, or else the last, was confirmed by another.
func (kept keptWrites) deposed(op Operation) bool {
	return len(kept) > 0 && op.Member != "" && kept[min(kept.after(op), len(kept)-1)].Member != op.Member
}

// LossFigures returns how many confirmed writes the failovers lost, if the promise lets them and a member was read.
func LossFigures(h History) []evidence.Measurement {
	if !h.asynchronous() || !slices.ContainsFunc(h.Final, func(state MemberState) bool { return state.Error == "" }) {
		return nil
	}
	return []evidence.Measurement{{Name: evidence.LostAtFailover, Value: float64(len(h.LostAtFailover())), Unit: "writes"}}
}
