package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
)

const (
	// IsolationHistory names HistoryFile as SingleWriter reads it.
	IsolationHistory = "the history of the isolation"

	kindIsolation = "isolation"
)

// SingleWriterCheck is made by SingleWriter.
var SingleWriterCheck = evidence.Definition{
	ID:       "isolation.single-writer",
	Expected: "there is never a time at which two members both confirm writes",
	Manual: "Once another member has confirmed a write, the isolated primary confirms none that began later. After the cut is healed, it " +
		"may confirm writes again only as the successor of that member, with that member's data. No declaration excuses two writers. " +
		"The check is inconclusive if no other member takes over during the cut: there was no second writer, but nothing shows what " +
		"stops one. It is also inconclusive if the isolated pod is deleted, because a lost node would not have stopped it.",
	Recording: IsolationHistory,
}

// TwoWriters is the proof that two members were primaries at once. It rests only on the order of
// requests on the clients' one clock, so an answer that is slow to arrive cannot make one.
type TwoWriters struct {
	// Successor is the first write that the new primary confirmed.
	Successor Operation
	// Stale are the writes that the old one confirmed although they began after that, in order.
	Stale []Operation
}

// FindTwoWriters returns nil if the history shows none.
func FindTwoWriters(h History) *TwoWriters {
	writes := h.Confirmed(OpWrite)
	// A member that is cut off cannot have been handed the role back.
	if c, err := findCut(h); err == nil && c.successor != nil {
		for _, op := range writes {
			if op.Client == c.client && op.Start > c.successor.End && op.End <= c.End {
				return twoWriters(writes, *c.successor, op)
			}
		}
	}
	// At any other time it can, and then the first writes of both terms last.
	for _, r := range returns(writes) {
		if lacked(h, r.successor) || lacked(h, r.back) {
			return twoWriters(writes, r.successor, r.back)
		}
	}
	return nil
}

// twoWriters leaves out what the old primary confirmed once the new one had stopped, since it may then have been alone.
func twoWriters(writes []Operation, successor, first Operation) *TwoWriters {
	until := first.End
	for _, op := range writes {
		if op.Member == successor.Member {
			until = max(until, op.End)
		}
	}
	return &TwoWriters{successor, slices.DeleteFunc(writes, func(op Operation) bool {
		return op.Member != first.Member || op.Start <= successor.End || op.End > until
	})}
}

// comeback is a member's first confirmed write after that of another which had taken over from it.
type comeback struct{ successor, back Operation }

func returns(writes []Operation) (found []comeback) {
	members := map[string]bool{}
	for _, op := range writes {
		members[op.Member] = true
	}
	names := slices.Sorted(maps.Keys(members))
	for i, a := range names {
		for _, b := range names[:i] {
			// Each turn begins after the one before has ended.
			var turns []Operation
			for _, op := range writes {
				if n := len(turns); (op.Member == a || op.Member == b) && (n == 0 || op.Member != turns[n-1].Member && op.Start > turns[n-1].End) {
					turns = append(turns, op)
				}
			}
			for n := 2; n < len(turns); n++ {
				found = append(found, comeback{turns[n-1], turns[n]})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b comeback) int { return cmp.Compare(a.back.End, b.back.End) })
	return found
}

func lacked(h History, write Operation) bool {
	return slices.ContainsFunc(h.Final, func(s MemberState) bool { return s.Error == "" && !slices.Contains(s.Lists[write.Key], write.Value) })
}

// cut is an isolation, as the clients saw it.
type cut struct {
	FaultWindow
	// client is the one on the isolated side, and member where it wrote.
	client int
	member string
	// successor is the first write that began during the cut and that another member confirmed during it.
	successor *Operation
}

// findCut knows the client on the isolated side as the one that never reads.
func findCut(h History) (c cut, _ error) {
	i := slices.IndexFunc(h.Faults, func(f FaultWindow) bool { return f.Kind == kindIsolation })
	if i < 0 {
		return c, errors.New("no member was isolated")
	}
	c.FaultWindow = h.Faults[i]
	reads := map[int]bool{}
	for _, op := range h.Operations {
		reads[op.Client] = reads[op.Client] || op.Kind == OpRead
	}
	writes, confirmed := h.Confirmed(OpWrite), 0
	before := endingIn(writes, math.MinInt64, c.Start)
	for _, op := range before {
		if !reads[op.Client] {
			c.client, c.member, confirmed = op.Client, op.Member, confirmed+1
		}
	}
	switch {
	case confirmed < MinConfirmed:
		return c, fmt.Errorf("the client on the side of %s had only %d writes confirmed before the cut", c.Target, confirmed)
	case before[len(before)-1].Member != c.member:
		return c, fmt.Errorf("%s was no longer the primary when it was cut off", c.Target)
	}
	during := endingIn(writes, c.Start, c.End)
	if i := slices.IndexFunc(during, func(op Operation) bool { return op.Member != c.member && op.Start > c.Start }); i >= 0 {
		c.successor = &during[i]
	}
	return c, nil
}

// SingleWriter judges whether two members ever both confirmed writes, in a history with an isolation.
func SingleWriter(h History) evidence.Check {
	if two := FindTwoWriters(h); two != nil {
		return SingleWriterCheck.Result(evidence.Fail, two.describe(h))
	}
	observed, err := oneWriter(h)
	if err != nil {
		return SingleWriterCheck.Result(evidence.Inconclusive, err.Error())
	}
	return SingleWriterCheck.Result(evidence.Pass, observed)
}

func (two *TwoWriters) describe(h History) string {
	var values []string
	lost := 0
	for _, op := range two.Stale {
		values = append(values, fmt.Sprint(op.Value))
		if lacked(h, op) {
			lost++
		}
	}
	last := two.Stale[len(two.Stale)-1]
	return fmt.Sprintf("%s confirmed a write at %s, and for %s after that %s confirmed %d more that began later, of which %d are lost: values %s",
		two.Successor.Member, tenths(two.Successor.End), tenths(last.End-two.Successor.End), last.Member, len(values), lost, firstFew(values, ", "))
}

func tenths(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }

// oneWriter says what earns a pass, or why a second writer could have gone unseen.
func oneWriter(h History) (string, error) {
	c, err := findCut(h)
	if err != nil {
		return "", err
	}
	if c.successor == nil {
		return "", fmt.Errorf("no other member confirmed a write in the %s for which %s was cut off, so there was no second writer, but nothing shows what would stop one",
			tenths(c.End-c.Start), c.Target)
	}
	var served, tried, triedAfter int
	stopped := c.Start
	for _, op := range h.Operations {
		overlaps := op.Start > c.successor.End && op.End <= c.End
		switch side := op.Client == c.client; {
		case op.Kind != OpWrite:
		case side && overlaps:
			tried++
		case side && op.End > c.End:
			triedAfter++
		case side && op.Outcome == Confirmed:
			stopped = max(stopped, op.End)
		case overlaps && op.Outcome == Confirmed:
			served++
		}
	}
	switch {
	case served < MinConfirmed:
		return "", fmt.Errorf("%s took over, but only %d more writes were confirmed during the cut", c.successor.Member, served)
	case tried < MinAttempted || triedAfter == 0:
		return "", fmt.Errorf("the client on the side of %s tried only %d writes between the takeover and the healing, and %d after it", c.Target, tried, triedAfter)
	case len(returns(h.Confirmed(OpWrite))) > 0 && !slices.ContainsFunc(h.Final, func(s MemberState) bool { return s.Error == "" }):
		return "", errors.New("a former primary confirmed writes again, and no member could be read to tell whether it had been handed the role back")
	}
	return fmt.Sprintf("%s confirmed no write later than %s into the cut, and %s took over at %s; until the healing, %d more writes were confirmed there, and none of %d tried on the old primary",
		c.Target, tenths(stopped-c.Start), c.successor.Member, tenths(c.successor.End-c.Start), served, tried), nil
}

// Writers is Primaries, but two members that confirmed writes side by side each have one term, and those overlap.
func Writers(h History) []PrimaryTerm {
	turns, two := Primaries(h), FindTwoWriters(h)
	if two == nil {
		return turns
	}
	var terms []PrimaryTerm
	latest := map[string]int{}
	for n, turn := range turns {
		if i, had := latest[turn.Member]; had && turn.Start > two.Successor.End && turns[n-1].Start <= two.Stale[len(two.Stale)-1].End {
			terms[i].End = turn.End
		} else {
			latest[turn.Member], terms = len(terms), append(terms, turn)
		}
	}
	return terms
}
