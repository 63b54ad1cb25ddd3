package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var (
	starting = Slot{Exists: true}
	joinable = Slot{Exists: true, Answers: true}
	healthy  = Slot{Exists: true, Answers: true, Ready: true, Healthy: true}
	outdated = Slot{Exists: true, Answers: true, Ready: true, Healthy: true, Outdated: true}
	leaving  = Slot{Exists: true, Terminating: true}
)

// running is a healthy set of n members, led by the first, that should have target.
func running(n, target int) State {
	s := State{Target: target, Requested: n, Configured: n, Voting: n, Initiated: true, InSync: true, Committed: true}
	for i := range n {
		s.Slots[i] = healthy
	}
	return s
}

// from replaces the slots from an ordinal on.
func (s State) from(ordinal int, slots ...Slot) State {
	copy(s.Slots[ordinal:], slots)
	return s
}

func (s State) requested(n int) State { s.Requested = n; return s }
func (s State) ledBy(i int) State     { s.Primary = i; return s }
func (s State) but(edit func(*State)) State {
	edit(&s)
	return s
}

type testCase struct {
	name  string
	state State
	want  Step
}

func runCases(t *testing.T, cases []testCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { require.Equal(t, c.want, Next(c.state)) })
	}
}

var unborn = State{Target: 3, Requested: 3, Primary: NoPrimary, InSync: true}

// The names count pods from one, so pod 4 has ordinal 3.
func TestOrder(t *testing.T) {
	runCases(t, []testCase{
		{"bootstrap", unborn.from(0, joinable, starting, starting), Step{Action: Initiate}},
		{"pod 4 needed", running(3, 5), Step{Action: RequestPods, N: 5}},
		{"pod 4 requested", running(3, 5).requested(5).from(3, starting), wait("the mongod of pod 3 to answer")},
		{"pod 4 ready", running(3, 5).requested(5).from(3, joinable, joinable), Step{Action: AddMember, N: 3}},
		{"pod 5 needed", running(4, 5), Step{Action: RequestPods, N: 5}},
		{"pod 6 needed", running(5, 7), Step{Action: RequestPods, N: 7}},
		{"shrinking", running(7, 3), Step{Action: RemoveMember, N: 6}},
		{"steady", running(3, 3), Step{Action: Done}},
		{"rolling", running(3, 3).from(0, outdated, outdated, outdated), Step{Action: RestartPod, N: 2}},
		{"target reversed midway", running(4, 3).requested(5).from(4, joinable), Step{Action: RemoveMember, N: 3}},
	})
}

func TestCaution(t *testing.T) {
	broken := Slot{Exists: true, Outdated: true}
	stuck := Slot{Exists: true, Outdated: true, Stuck: true}
	cutOff := Slot{Exists: true, Outdated: true, Ready: true}
	runCases(t, []testCase{
		{"a lost first volume starts no second set", unborn.from(0, joinable).but(func(s *State) { s.Initiated = true }), wait("a primary")},
		{"adoption hears every member first", unborn.from(0, joinable, joinable).but(func(s *State) { s.Adopting = true }), wait("the mongod of pod 2 to answer")},
		{"members get their pods back", running(5, 3).requested(3), Step{Action: RequestPods, N: 5}},
		{"no member is added while one syncs", running(4, 5).requested(5).from(3, joinable, joinable), wait("member 3 to be healthy")},
		{"a leaving pod is not added", running(3, 5).requested(5).from(3, Slot{Exists: true, Answers: true, Terminating: true}), wait("the mongod of pod 3 to answer")},
		{"nor one that may be about to leave", running(3, 5).requested(5).from(3, joinable).but(func(s *State) { s.InSync = false }), wait("the StatefulSet's controller to act on its latest spec")},
		{"a primary steps down before it is removed", running(5, 3).ledBy(4), Step{Action: StepDown, N: 4}},
		{"a removal keeps the majority", running(5, 3).from(1, starting, starting), wait("a healthy majority of the 4 members that would remain")},
		{"a dead member can be removed", running(5, 3).from(4, starting), Step{Action: RemoveMember, N: 4}},
		{"pods outlive an uncommitted removal", running(3, 3).requested(5).but(func(s *State) { s.Committed = false }), wait("the configuration of 3 members to be committed")},
		{"claims outlive their pods", running(3, 3).from(3, Slot{Releasable: true}, leaving), wait("pod 4 to be gone")},
		{"claims go last", running(3, 3).from(3, Slot{Releasable: true}), Step{Action: ReleaseClaims, N: 3}},
		{"a new member has no vote yet", running(3, 3).but(func(s *State) { s.Voting = 2 }), wait("all 3 members to have their vote")},
		{"a roll waits for the last restart", running(3, 3).from(0, outdated, outdated, joinable), wait("member 2 to be healthy")},
		{"a roll takes the primary last", running(3, 3).ledBy(2).from(1, outdated, outdated), Step{Action: RestartPod, N: 1}},
		{"and steps it down first", running(3, 3).from(0, outdated), Step{Action: StepDown}},
		{"unless it is alone", running(1, 1).from(0, outdated), Step{Action: RestartPod}},
		{"a bad image is rolled back", running(3, 3).from(2, broken), Step{Action: RestartPod, N: 2}},
		{"a member that restarts is not put on the bad image", running(3, 3).from(0, outdated, broken, starting), wait("member 1 to be healthy")},
		{"nor while that is still to be tried", running(3, 3).from(0, outdated, broken, leaving), wait("member 1 to be healthy")},
		{"a stuck pod has nothing to lose", running(3, 3).from(1, starting, stuck), Step{Action: RestartPod, N: 2}},
		{"and goes before one that may come back", running(3, 3).from(1, stuck, broken), Step{Action: RestartPod, N: 1}},
		{"a set that is all broken is mended in turn", running(3, 3).ledBy(NoPrimary).from(0, broken, broken, joinable), Step{Action: RestartPod, N: 1}},
		{"an operator that is cut off restarts nothing", running(3, 3).ledBy(NoPrimary).from(0, cutOff, cutOff, cutOff), wait("a primary")},
	})
}

// world is a model of a cluster in which things settle one at a time, in any order.
type world struct{ State }

func (w *world) take(t *rapid.T, step Step) {
	switch step.Action {
	case RequestPods:
		w.Requested = step.N
	case ReleasePods:
		require.GreaterOrEqual(t, step.N, w.Configured, "a voter's pod was released")
		require.True(t, w.Committed)
		for i := step.N; i < w.Requested; i++ {
			w.Slots[i] = leaving
		}
		w.Requested = step.N
	case AddMember:
		require.Equal(t, w.Configured, step.N)
		require.Less(t, step.N, w.Requested, "a member was added before its pod was asked for")
		require.False(t, w.Slots[step.N].Terminating)
		w.Configured, w.Committed = w.Configured+1, false
	case RemoveMember:
		require.Equal(t, w.Configured-1, step.N)
		require.NotEqual(t, w.Primary, step.N, "the primary was removed")
		w.Slots[step.N].Healthy = false
		w.Configured, w.Voting, w.Committed = step.N, min(w.Voting, step.N), false
	case StepDown:
		w.Primary = (w.Primary + 1) % w.Configured
	case RestartPod:
		require.Equal(t, w.Configured, w.Healthy(w.Configured), "two members were down at once")
		w.Slots[step.N] = leaving
	}
}

func (w *world) settleSlot(i int) {
	switch slot := &w.Slots[i]; {
	case slot.Terminating:
		*slot = Slot{}
	case !slot.Exists && i < w.Requested:
		*slot = joinable
	case slot.Exists && i < w.Configured:
		slot.Healthy, slot.Ready = true, true
	}
	if w.Healthy(w.Configured) == w.Configured {
		w.Voting, w.Committed = w.Configured, true
	}
}

func TestAnyChangesOfMindConvergeSafely(t *testing.T) {
	sizes := rapid.SampledFrom([]int{1, 3, 5, 7})
	rapid.Check(t, func(t *rapid.T) {
		n := sizes.Draw(t, "members")
		w := &world{running(n, n).ledBy(rapid.IntRange(0, n-1).Draw(t, "primary"))}
		t.Repeat(map[string]func(*rapid.T){
			"reconcile": func(t *rapid.T) { w.take(t, Next(w.State)) },
			"settle":    func(t *rapid.T) { w.settleSlot(rapid.IntRange(0, 6).Draw(t, "slot")) },
			"retarget":  func(t *rapid.T) { w.Target = sizes.Draw(t, "target") },
			"new image": func(*rapid.T) {
				for i := range w.Slots {
					w.Slots[i].Outdated = w.Slots[i].Exists
				}
			},
		})
		for range 100 {
			w.take(t, Next(w.State))
			for i := range w.Slots {
				w.settleSlot(i)
			}
		}
		require.Equal(t, running(w.Target, w.Target).ledBy(w.Primary), w.State)
		require.Equal(t, Step{Action: Done}, Next(w.State))
	})
}
