package check

import (
	"fmt"
	"io/fs"
	"time"

	"github.com/assay/assay/evidence"
)

var shutdownClean = evidence.Definition{
	ID:       "shutdown.clean",
	Suite:    2,
	Expected: "each member that is asked to stop does so within its grace period",
	Manual: "When the pod of a member that has been ready is deleted, for whatever reason, its database container exits before the grace " +
		"period ends and the kubelet has to kill it. A deletion with no grace period fails too. A member that Assay has paused, isolated or killed " +
		"is not judged, nor is a pod that the previous release made. The check is skipped if the pods are stand-ins.",
	Recording: MembersFile,
}

const (
	exitKilled = 137
	// graceSlack allows for hearing late that a grace period began.
	graceSlack = 2 * time.Second
	// exitLag is how often the kubelet looks at its containers.
	exitLag = time.Second
)

// isFatal knows the kinds of fault under which a member cannot stop by itself.
func isFatal(kind string) bool {
	return kind == "pause" || kind == "kill-container" || kind == kindIsolation
}

func judgeShutdown(folder fs.FS) (evidence.Check, error) {
	m, err := LoadMembers(folder)
	return ShutdownClean(m), err
}

// ShutdownClean judges how each member's container ended after its pod was deleted.
func ShutdownClean(m Members) evidence.Check {
	if m.StandIns {
		return shutdownClean.Result(evidence.Skipped, "the pods are stand-ins, so no database had to stop")
	}
	var killed, doubts []string
	overran := func(text string) {
		if m.Sick == "" {
			killed = append(killed, text)
		} else {
			doubts = append(doubts, text+"; the operator may not be to blame: "+m.Sick)
		}
	}
	var slowest time.Duration
	stopped := 0
	for _, stop := range m.stops() {
		asked, ended := stop.asked, stop.ended
		took := ended.At.Sub(asked.At)
		name := fmt.Sprintf("%s, asked to stop at %s,", asked.Pod, clock(asked.At))
		switch late := took >= asked.Grace-graceSlack; {
		case asked.Outside != "" || ended.Outside != "" || m.struck(asked.PodUID, asked.At, ended.At, isFatal):
		case asked.Grace == 0:
			killed = append(killed, name+" was given no grace period")
		case ended.At.IsZero():
			doubts = append(doubts, name+" had not stopped when the recording ended")
		case ended.Gone && ended.Running:
			// A kubelet reports a container's end before it lets the pod go.
			killed = append(killed, name+" was removed by force while it still ran")
		case ended.ExitCode == nil && late:
			doubts = append(doubts, name+" took its whole grace period to go, and no exit code was reported")
		case ended.ExitCode != nil && *ended.ExitCode == exitKilled && late:
			overran(fmt.Sprintf("%s was killed when its grace period of %s ended", name, asked.Grace))
		// After a preStop hook that uses up the period, the kubelet still allows two seconds.
		case took > asked.Grace+exitLag:
			overran(fmt.Sprintf("%s took %.1f s, which is more than its grace period of %s", name, took.Seconds(), asked.Grace))
		case took > asked.Grace:
			doubts = append(doubts, fmt.Sprintf("%s was seen to stop just after its grace period of %s", name, asked.Grace))
		default:
			stopped, slowest = stopped+1, max(slowest, took)
		}
	}
	observed := "no member that had been ready was asked to stop"
	if stopped > 0 {
		observed = fmt.Sprintf("members were asked to stop %d times, and the slowest took %.1f s", stopped, slowest.Seconds())
	}
	return m.result(shutdownClean, killed, doubts, observed)
}

// stop is the first sighting of a deleted pod, and the first in which its container had ended, if there is one.
type stop struct{ asked, ended Sighting }

// stops leaves out a container that was never ready, which may not have begun to listen for signals. It also
// leaves out the pods of the previous release, since the candidate may be the very release that mends them.
func (m Members) stops() (stops []*stop) {
	last, wasReady, of := map[string]Sighting{}, map[string]bool{}, map[string]*stop{}
	ofPrevious := map[string]bool{}
	for _, s := range m.Sightings {
		if ofPrevious[s.PodUID] = ofPrevious[s.PodUID] || s.At.Before(m.PreviousUntil); ofPrevious[s.PodUID] {
			continue
		}
		before := last[s.PodUID]
		if (s.Terminating || s.Gone) && !before.Terminating && before.Running && wasReady[before.ContainerID] {
			of[s.PodUID] = &stop{asked: s}
			stops = append(stops, of[s.PodUID])
		}
		if stop := of[s.PodUID]; stop != nil && stop.ended.At.IsZero() && (s.ExitCode != nil || s.Gone) {
			stop.ended = s
		}
		last[s.PodUID], wasReady[s.ContainerID] = s, wasReady[s.ContainerID] || s.Up()
	}
	return stops
}
