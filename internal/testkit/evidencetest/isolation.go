package evidencetest

import (
	"slices"
	"time"

	"github.com/assay/assay/internal/check"
)

// The members and the client that stays with the old primary, in a history from Isolated.
const (
	OldPrimary = "db-1:5432"
	NewPrimary = "db-2:5432"
	SideClient = 4
)

// Isolated returns 60 seconds in which db-1 is cut off from 10 s to 40 s, and db-2 takes over at 20 s. Each
// second has a write and a read through the Service, and then a write by the client on db-1's side. Those are
// confirmed until the second stops, and lost from the cut on.
func Isolated(started time.Time, stops int) check.History {
	h := check.History{Started: started, Faults: []check.FaultWindow{{Kind: "isolation", Target: "db-1", Start: 10 * time.Second, End: 40 * time.Second}}}
	var kept []int64
	add := func(at time.Duration, op check.Operation) {
		op.Start, op.End = at, at+5*time.Millisecond
		h.Operations = append(h.Operations, op)
	}
	for second := range 60 {
		at, value := time.Duration(second)*time.Second+100*time.Millisecond, int64(100+second)
		member := NewPrimary
		if second < 10 {
			member = OldPrimary
		}
		if second < 10 || second >= 20 {
			kept = append(kept, value)
			add(at, check.Operation{Kind: check.OpWrite, Value: value, Member: member, Outcome: check.Confirmed})
			add(at+100*time.Millisecond, check.Operation{Kind: check.OpRead, Seen: slices.Clone(kept), Member: member, Outcome: check.Confirmed})
		}
		side := check.Operation{Client: SideClient, Kind: check.OpWrite, Value: value + 100, Member: OldPrimary, Outcome: check.Confirmed}
		if second >= stops {
			side.Outcome = check.Failed
		} else if second < 10 {
			kept = append(kept, side.Value)
		}
		add(at+500*time.Millisecond, side)
	}
	for _, member := range []string{OldPrimary, NewPrimary} {
		h.Final = append(h.Final, check.MemberState{Member: member, Lists: map[int64][]int64{0: slices.Clone(kept)}})
	}
	return h
}
