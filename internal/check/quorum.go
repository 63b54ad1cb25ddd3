package check

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/assay/assay/evidence"
)

// DefaultMaxWriteOutage leaves room for one election with MongoDB's default timeouts.
const DefaultMaxWriteOutage = 30 * time.Second

// SmallestQuorum is the smallest set that can spare a member.
const SmallestQuorum = 3

var quorumKept = evidence.Definition{
	ID:       "quorum.kept",
	Suite:    2,
	Expected: "the operator never takes a healthy set's majority away, and planned work stays within the limit on write outages",
	Manual: "Whenever a ready member of a healthy set of three or more stops, and neither Assay nor the cluster stopped it, a majority of the " +
		"set is still there. In a shrink, that is also a majority of the members that still vote. A terminating pod counts as gone. " +
		"PostgreSQL's members have no votes, so there one other member must still serve. " +
		"Assay asks the other members for their role at that moment, and goes by a pod's readiness only if its member does not answer. " +
		"Where the scenario records a history, writes also never stop for longer than " +
		"the profile's `maxWriteOutage`, by default 30 s, not even during evictions. Not judged are a database that is being deleted, the time " +
		"from a fault until all members are ready again, and an operation that may stop the database.",
	Recording: MembersFile,
}

func judgeQuorum(folder fs.FS) (evidence.Check, error) {
	m, err := LoadMembers(folder)
	if err != nil {
		return evidence.Check{}, err
	}
	h, err := LoadHistory(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return evidence.Check{}, err
	}
	return QuorumKept(m, h), nil
}

// QuorumKept judges the members' departures, and the write outages of a history, which may be empty.
func QuorumKept(m Members, h History) evidence.Check {
	var lost, doubts []string
	var healthy []stretch
	departures := 0
	for _, name := range m.databases() {
		set := m.replay(name)
		lost, doubts = append(lost, set.lost...), append(doubts, set.doubts...)
		healthy, departures = append(healthy, set.healthy...), departures+set.departures
	}
	observed := fmt.Sprintf("members left a healthy set %d times, and each time its majority stayed", departures)
	d := quorumKept
	if m.NoVotes {
		d.Expected = "the operator never stops the last member that serves, and planned work stays within the limit on write outages"
		observed = fmt.Sprintf("members left a healthy set %d times, and each time another still served", departures)
	}
	switch {
	case len(healthy) == 0:
		observed = "no set of three or more members became healthy"
	case departures == 0:
		observed = "the operator stopped no member of a healthy set"
	}
	if outage := longestOutage(h, healthy); outage.length() > m.MaxWriteOutage {
		text := fmt.Sprintf("no write was confirmed for %.1f s from %s, with no fault at work; the limit is %s", outage.length().Seconds(), clock(outage.from), m.MaxWriteOutage)
		if m.Sick == "" {
			lost = append(lost, text)
		} else {
			doubts = append(doubts, text+"; the operator may not be to blame: "+m.Sick)
		}
	} else if outage.length() > 0 {
		observed += fmt.Sprintf("; the longest write outage without a fault was %.1f s, and the limit is %s", outage.length().Seconds(), m.MaxWriteOutage)
	}
	return m.result(d, lost, doubts, observed)
}

// result gives a rule on the members its verdict.
func (m Members) result(d evidence.Definition, harms, doubts []string, observed string) evidence.Check {
	switch {
	case len(harms) > 0:
		return d.Result(evidence.Fail, firstFew(harms, "; "))
	case m.Gap != "":
		return d.Result(evidence.Inconclusive, m.Gap)
	case len(doubts) > 0:
		return d.Result(evidence.Inconclusive, firstFew(doubts, "; "))
	}
	return d.Result(evidence.Pass, observed)
}

func clock(at time.Time) string { return at.UTC().Format("15:04:05.0") }

func (m Members) databases() (names []string) {
	for _, r := range m.Requests {
		names = append(names, r.Database)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// longestOutage returns the longest time for which clients tried to write in vain. It counts only what lies
// within a healthy stretch, and no outage that began before one, as the election after a fault may.
func longestOutage(h History, healthy []stretch) (longest stretch) {
	note := func(from, to time.Duration) {
		for _, s := range healthy {
			outage := stretch{h.Started.Add(from), h.Started.Add(to)}
			if outage.to.After(s.to) {
				outage.to = s.to
			}
			if !outage.from.Before(s.from) && outage.length() > longest.length() {
				longest = outage
			}
		}
	}
	writes := slices.DeleteFunc(slices.Clone(h.Operations), func(op Operation) bool { return op.Kind != OpWrite })
	slices.SortStableFunc(writes, func(a, b Operation) int { return cmp.Compare(a.End, b.End) })
	var confirmed, trying time.Duration
	for i, op := range writes {
		if start := max(op.Start, confirmed); i == 0 || writes[i-1].Outcome == Confirmed || start < trying {
			trying = start
		}
		note(trying, op.End)
		if op.Outcome == Confirmed {
			confirmed = op.End
		}
	}
	return longest
}
