package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// replicaSet is one database, as it stands at some moment of a recording.
type replicaSet struct {
	Members
	// asked is the size that was last asked for. size is the one that counts: it follows a shrink at
	// once, and growth only when that is complete. It is 0 until the set has been whole.
	asked, size int
	// pods has each pod's last sighting, and wasReady the containers that have been ready.
	pods     map[string]Sighting
	wasReady map[string]bool
	// excuses counts the faults and operations under way that may stop members.
	excuses int
	// since is when the set became healthy. It is zero from an excuse or a loss until the set is whole again.
	since time.Time
	// shrinking lasts from the request to shrink a healthy set until enough pods have left, or until an excuse or a loss.
	shrinking bool
	// voters is the most that the set may still have in that shrink.
	voters int

	healthy      []stretch
	departures   int
	lost, doubts []string
}

// An eviction is planned work: it excuses the member that leaves, but no outage.
func isEviction(kind string) bool { return kind == "evict-pod" }
func isFault(kind string) bool    { return !isEviction(kind) }

type stretch struct{ from, to time.Time }

func (s stretch) length() time.Duration { return s.to.Sub(s.from) }

// replay takes a database through the recording.
func (m Members) replay(database string) *replicaSet {
	set := &replicaSet{Members: m, pods: map[string]Sighting{}, wasReady: map[string]bool{}}
	type event struct {
		at    time.Time
		apply func()
	}
	var events []event
	excuse := func(from, to time.Time) {
		events = append(events, event{from, func() { set.excuses++ }})
		if !to.IsZero() {
			events = append(events, event{to, func() { set.excuses-- }})
		}
	}
	for _, r := range m.Requests {
		if r.Database == database {
			events = append(events, event{r.Start, func() { set.ask(r) }})
			if r.Stops {
				excuse(r.Start, r.End)
			}
		}
	}
	own := map[string]bool{}
	for _, s := range m.Sightings {
		if s.Database == database {
			own[s.PodUID], events = true, append(events, event{s.At, func() { set.see(s) }})
		}
	}
	for _, s := range m.Strikes {
		if own[s.PodUID] && isFault(s.Kind) {
			excuse(s.Start, s.End)
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	for _, e := range events {
		e.apply()
		set.review(e.at)
	}
	set.endHealth(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC))
	return set
}

func (set *replicaSet) ask(r Request) {
	if r.Members > 0 {
		set.shrinking = r.Members < set.size && !set.since.IsZero()
		set.voters = set.size
		set.asked, set.size = r.Members, min(set.size, r.Members)
	}
}

// review starts and ends the stretches in which the set counts as healthy.
func (set *replicaSet) review(now time.Time) {
	up := 0
	for _, pod := range set.pods {
		if pod.Up() {
			up++
		}
	}
	if set.asked > 0 && up >= set.asked {
		set.size = set.asked
	}
	set.shrinking = set.shrinking && set.excuses == 0
	if set.excuses > 0 || set.size < SmallestQuorum {
		set.endHealth(now)
	} else if set.since.IsZero() && up >= set.size {
		set.since = now
	}
}

func (set *replicaSet) endHealth(now time.Time) {
	if !set.since.IsZero() {
		set.healthy, set.since = append(set.healthy, stretch{set.since, now}), time.Time{}
	}
}

func (set *replicaSet) see(s Sighting) {
	set.pods[s.PodUID] = s
	set.wasReady[s.ContainerID] = set.wasReady[s.ContainerID] || s.Up()
	switch {
	case s.Departure == nil:
	case s.Departure.Deleted:
		set.size, set.shrinking = 0, false
	case s.Outside != "" || set.struck(s.PodUID, s.At, s.At, isFault):
		set.shrinking = false
		set.endHealth(s.At)
	case set.struck(s.PodUID, s.At, s.At, isEviction):
	case set.shrinking:
		set.judgeShrink(s)
	case !set.since.IsZero():
		set.judge(s)
	}
	if s.Gone {
		delete(set.pods, s.PodUID)
	}
}

// judgeShrink also holds a departure to the votes, which may still be more than the size that was asked for.
// It counts pods and not roles, since a member may be removed between two of the answers.
func (set *replicaSet) judgeShrink(left Sighting) {
	staying := 0
	for _, pod := range set.pods {
		if pod.Running && !pod.Terminating && !pod.Gone {
			staying++
		}
	}
	set.shrinking = staying > set.asked
	if set.NoVotes {
		set.judge(left)
		return
	}
	set.voters = cmp.Or(left.Departure.Voters, set.voters)
	if left.Terminating && left.Departure.Unanswered && staying <= set.voters/2 {
		set.doubts = append(set.doubts, fmt.Sprintf("at %s, in the shrink to %d, %s was deleted, which left %d of up to %d voting members; none said in time how many still voted",
			clock(left.At), set.asked, left.Pod, staying, set.voters))
	}
	switch voters := left.Departure.Voters; {
	case left.Terminating && voters > 0 && staying <= voters/2:
		set.lost = append(set.lost, fmt.Sprintf("at %s, in the shrink to %d, %s was deleted, which left %d of %d voting members",
			clock(left.At), set.asked, left.Pod, staying, voters))
		set.shrinking = false
		set.endHealth(left.At)
	case set.since.IsZero():
		set.departures++
	default:
		set.judge(left)
	}
}

// judge counts the members that a departure leaves.
func (set *replicaSet) judge(left Sighting) {
	set.departures++
	staying, others := 0, []string{}
	for _, uid := range slices.Sorted(maps.Keys(set.pods)) {
		if uid == left.PodUID {
			continue
		}
		if why := set.whyDown(set.pods[uid], left.Departure); why == "" {
			staying++
		} else {
			others = append(others, set.pods[uid].Pod+" "+why)
		}
	}
	if staying > set.size/2 || set.NoVotes && staying > 0 {
		return
	}
	slices.Sort(others)
	if missing := set.size - len(set.pods); missing > 0 {
		others = append(others, fmt.Sprintf("%d had no pod", missing))
	}
	deleted, what := left.Terminating || left.Gone, "was deleted"
	if !deleted {
		what = "stopped"
	}
	text := fmt.Sprintf("at %s, %s %s while %s, which left %d of %d members", clock(left.At), left.Pod, what, strings.Join(others, " and "), staying, set.size)
	// On a slow host, it may be the kubelet that ends a container, for a probe that failed.
	if deleted || set.Sick == "" {
		set.lost = append(set.lost, text)
	} else {
		set.doubts = append(set.doubts, text+"; the operator may not be to blame: "+set.Sick)
	}
	set.shrinking = set.shrinking && !set.NoVotes
	set.endHealth(left.At)
}

// whyDown is empty for a member that counts toward the majority.
func (set *replicaSet) whyDown(pod Sighting, d *Departure) string {
	serving, answered := d.Serving[pod.PodUID]
	switch {
	case pod.Terminating:
		return "was terminating"
	case serving:
		return ""
	case answered:
		return "was neither primary nor secondary"
	case !pod.Running:
		return "was not running"
	case !set.wasReady[pod.ContainerID]:
		return "had not become ready"
	}
	// A probe that fails for a moment does not show that a member is down.
	return ""
}
