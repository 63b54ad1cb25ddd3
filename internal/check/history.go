// Package check judges recordings. Its checkers are pure functions, so evidence can be judged again offline.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/evidence"
)

// History is what the clients of one database did and saw. They append unique values to numbered
// lists and read whole lists back, so every write leaves a lasting trace and every read shows an
// order. All times are offsets from Started on one monotonic clock.
type History struct {
	Started    time.Time
	Operations []Operation
	Faults     []FaultWindow
	// Final is what each member held after the clients had stopped.
	Final []MemberState
	// Promise says whether a failover may lose confirmed writes, and how many.
	Promise evidence.Promise
	// Replicated are, under an asynchronous promise, the times at which all members were seen to have all that the primary had.
	Replicated []time.Duration
}

// OperationKind says what a client asked for.
type OperationKind string

// The kinds of operation.
const (
	OpWrite OperationKind = "write"
	OpRead  OperationKind = "read"
)

// Outcome is what a client knows about its operation.
type Outcome string

// The outcomes.
const (
	// Confirmed operations were acknowledged.
	Confirmed Outcome = "confirmed"
	// Failed operations provably changed nothing.
	Failed Outcome = "failed"
	// Ambiguous writes may take effect at any time after their start, or never.
	Ambiguous Outcome = "ambiguous"
)

// Operation is one request of one client.
type Operation struct {
	Client int           `json:"client"`
	Kind   OperationKind `json:"kind"`
	Key    int64         `json:"key"`
	// Value is what a write appends. No two writes share one.
	Value int64 `json:"value,omitempty"`
	// Seen is the list that a confirmed read returned.
	Seen    []int64       `json:"seen,omitempty"`
	Start   time.Duration `json:"start"`
	End     time.Duration `json:"end"`
	Outcome Outcome       `json:"outcome"`
	// Member is the address that the request was sent to, if it was sent.
	Member string `json:"member,omitempty"`
	Error  string `json:"error,omitempty"`
}

// FaultWindow is the time in which one fault held.
type FaultWindow struct {
	Kind   string        `json:"kind"`
	Target string        `json:"target"`
	Start  time.Duration `json:"start"`
	End    time.Duration `json:"end"`
}

// MemberState is what one member held once it had caught up with the primary.
type MemberState struct {
	Member string            `json:"member"`
	Lists  map[int64][]int64 `json:"lists,omitempty"`
	// Foreign has the ids of documents in a shape that no client writes.
	Foreign []string `json:"foreign,omitempty"`
	// Error says why the member could not be read. Nothing is then known about its data.
	Error string `json:"error,omitempty"`
}

// Confirmed returns the confirmed operations of one kind, in the order of their acknowledgement.
func (h History) Confirmed(kind OperationKind) []Operation {
	// Sorting places is linear for operations that were recorded as they ended, and moves no large values.
	var places []int
	for i := range h.Operations {
		if op := &h.Operations[i]; op.Kind == kind && op.Outcome == Confirmed {
			places = append(places, i)
		}
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Or(cmp.Compare(h.Operations[a].End, h.Operations[b].End), a-b) })
	ops := slices.Grow([]Operation(nil), len(places))
	for _, i := range places {
		ops = append(ops, h.Operations[i])
	}
	return ops
}

// searchLimit is far above what any history of a scenario needs, so that judging one again on a
// slower machine gives the same verdict.
const searchLimit = 30 * time.Second

// JudgeHistory runs every check on a history.
func JudgeHistory(h History) []evidence.Check {
	return []evidence.Check{NoLostWrites(h), Linearizable(h, searchLimit), EnoughTraffic(h)}
}

// firstFew joins the first items of a list that may be too long to read, and counts the rest.
func firstFew(items []string, separator string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], separator), len(items)-shown)
}
