package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/assay/assay/evidence"
)

// timeline writes a recording of one database, a second at a time.
type timeline struct {
	Members
	now  time.Time
	pods map[int]Sighting
	made int
}

var timelineStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func healthySet(members int) *timeline {
	l := &timeline{Members: Members{MaxWriteOutage: 10 * time.Second}, now: timelineStart, pods: map[int]Sighting{}}
	l.ask(members)
	for i := range members {
		l.start(i).ready(i)
	}
	return l
}

func (l *timeline) pass(d time.Duration) *timeline { l.now = l.now.Add(d); return l }

func (l *timeline) ask(members int) *timeline {
	l.Requests = append(l.Requests, Request{Database: "ns/db", Members: members, Start: l.pass(time.Second).now})
	return l
}

func (l *timeline) see(i int, change func(*Sighting)) *timeline {
	s := l.pods[i]
	s.At, s.Departure = l.pass(time.Second).now, nil
	change(&s)
	l.pods[i], l.Sightings = s, append(l.Sightings, s)
	return l
}

func (l *timeline) start(i int) *timeline {
	l.made++
	return l.see(i, func(s *Sighting) {
		*s = Sighting{At: s.At, Database: "ns/db", Pod: fmt.Sprint("db-", i), PodUID: fmt.Sprint("pod-", l.made), ContainerID: fmt.Sprint("c", l.made), Running: true}
	})
}

func (l *timeline) ready(i int) *timeline { return l.see(i, func(s *Sighting) { s.Ready = true }) }

func (l *timeline) terminate(i int, d Departure) *timeline {
	return l.see(i, func(s *Sighting) { s.Terminating, s.Grace, s.Departure = true, 30*time.Second, &d })
}

func (l *timeline) exit(i int, code int32) *timeline {
	return l.see(i, func(s *Sighting) { s.Running, s.Ready, s.ExitCode = false, false, &code })
}

func (l *timeline) gone(i int) *timeline { return l.see(i, func(s *Sighting) { s.Gone = true }) }

func (l *timeline) replace(i int) *timeline {
	return l.terminate(i, Departure{}).exit(i, 0).gone(i).start(i)
}

func (l *timeline) crash(i int, outside string) *timeline {
	return l.see(i, func(s *Sighting) { s.Running, s.Ready, s.Outside, s.Departure = false, false, outside, &Departure{} })
}

func (l *timeline) strike(kind string, i int, length time.Duration) *timeline {
	l.pass(time.Second)
	l.Strikes = append(l.Strikes, Strike{Kind: kind, PodUID: l.pods[i].PodUID, Start: l.now, End: l.now.Add(length)})
	return l
}

func (l *timeline) says(i int, serving bool) Departure {
	return Departure{Serving: map[string]bool{l.pods[i].PodUID: serving}}
}

type timelineCase struct {
	play     func(l *timeline)
	verdict  evidence.Verdict
	observed string
}

func judgeTimelines(t *testing.T, judge func(Members) evidence.Check, cases map[string]timelineCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			l := healthySet(3)
			c.play(l)
			got := judge(l.Members)
			assert.Equal(t, c.verdict, got.Verdict, got.Observed)
			assert.Contains(t, got.Observed, c.observed)
		})
	}
}

func TestQuorumKept(t *testing.T) {
	pass, fail, none := evidence.Pass, evidence.Fail, Departure{}
	judgeTimelines(t, func(m Members) evidence.Check { return QuorumKept(m, History{}) }, map[string]timelineCase{
		"one at a time": {func(l *timeline) { l.replace(2).ready(2).replace(1).ready(1).replace(0).ready(0) }, pass, "3 times"},
		"two at once":   {func(l *timeline) { l.terminate(2, none).terminate(1, none) }, fail, "db-1 was deleted while db-2 was terminating, which left 1 of 3"},
		"before the first has a pod again": {
			func(l *timeline) { l.terminate(2, none).exit(2, 0).gone(2).terminate(1, none) }, fail, "1 had no pod",
		},
		"before the first is ready": {func(l *timeline) { l.replace(2).replace(1) }, fail, "db-2 had not become ready"},
		"the first serves, and its probe lags": {
			func(l *timeline) { l.replace(2).terminate(1, l.says(2, true)) }, pass, "2 times",
		},
		"the first is ready, and does not serve": {
			func(l *timeline) { l.replace(2).ready(2).terminate(1, l.says(2, false)) }, fail, "db-2 was neither primary nor secondary",
		},
		"a probe fails for a moment": {
			func(l *timeline) { l.see(0, func(s *Sighting) { s.Ready = false }).replace(1) }, pass, "1 times",
		},
		"restarts in place":                {func(l *timeline) { l.crash(0, "").crash(1, "") }, fail, "db-1 stopped while db-0 was not running"},
		"restarts in place on a slow host": {func(l *timeline) { l.crash(0, "").crash(1, "").Sick = "busy" }, evidence.Inconclusive, "busy"},
		"deletions on a slow host":         {func(l *timeline) { l.replace(2).replace(1).Sick = "busy" }, fail, "left 1 of 3"},
		"out of memory":                    {func(l *timeline) { l.crash(0, "OOMKilled").crash(1, "OOMKilled") }, pass, "stopped no member"},
		"Assay's faults": {
			func(l *timeline) {
				l.strike("delete-pod", 0, time.Minute).strike("delete-pod", 1, time.Minute).replace(0).replace(1)
			}, pass, "stopped no member",
		},
		"evictions": {
			func(l *timeline) {
				l.strike("evict-pod", 0, time.Minute).strike("evict-pod", 1, time.Minute).replace(0).replace(1)
			}, pass, "stopped no member",
		},
		"beside an eviction": {func(l *timeline) { l.strike("evict-pod", 0, time.Minute).replace(0).replace(1) }, fail, "left 1 of 3"},
		"once a fault has healed": {
			func(l *timeline) {
				l.strike("delete-pod", 0, 5*time.Second).replace(0).ready(0).pass(time.Minute).replace(1).replace(2)
			}, fail, "left 1 of 3",
		},
		"a deleted database": {
			func(l *timeline) { l.terminate(0, Departure{Deleted: true}).terminate(1, Departure{Deleted: true}) }, pass, "stopped no member",
		},
		"a shrink to one, and then a restart": {
			func(l *timeline) {
				l.ask(1).terminate(2, Departure{Voters: 2}).terminate(1, Departure{Voters: 1}).terminate(0, Departure{Voters: 1})
			}, pass, "2 times",
		},
		"a shrink that deletes one of two voters": {
			func(l *timeline) { l.ask(1).terminate(2, Departure{Voters: 3}).terminate(1, Departure{Voters: 2}) }, fail, "db-1 was deleted, which left 1 of 2 voting members",
		},
		"a shrink in which the last voter is silent": {
			func(l *timeline) {
				l.ask(1).terminate(2, Departure{Voters: 2}).terminate(1, Departure{Unanswered: true})
			}, evidence.Inconclusive, "left 1 of up to 2 voting members",
		},
		"a silence that cannot hide a loss": {
			func(l *timeline) {
				l.ask(1).terminate(2, Departure{Unanswered: true}).terminate(1, Departure{Voters: 1})
			}, pass, "2 times",
		},
		"a shrink that deletes four of seven voters": {
			func(l *timeline) {
				l.ask(7).start(3).ready(3).start(4).ready(4).start(5).ready(5).start(6).ready(6).ask(3)
				for i := 6; i >= 3; i-- {
					l.terminate(i, Departure{Voters: 7})
				}
			}, fail, "left 3 of 7 voting members",
		},
		"a shrink beside a fault": {
			func(l *timeline) {
				l.ask(1).strike("delete-pod", 0, time.Minute).terminate(0, none).terminate(2, Departure{Voters: 3})
			}, pass, "stopped no member",
		},
		"a shrink from five": {
			func(l *timeline) {
				l.ask(5).start(3).ready(3).start(4).ready(4).ask(3).terminate(4, none).terminate(3, none).replace(2)
			}, pass, "3 times",
		},
		"three of five": {
			func(l *timeline) { l.ask(5).start(3).ready(3).start(4).ready(4).replace(4).replace(3).replace(2) }, fail, "left 2 of 5",
		},
		"while growing": {func(l *timeline) { l.ask(5).start(3).start(4).replace(2).replace(1) }, fail, "left 1 of 3"},
		"an operation that may stop it": {func(l *timeline) {
			l.Requests = append(l.Requests, Request{Database: "ns/db", Stops: true, Start: l.pass(time.Second).now, End: l.now.Add(time.Minute)})
			l.replace(0).replace(1)
		}, pass, "stopped no member"},
		"a broken watch": {func(l *timeline) { l.Gap = "the watch ended" }, evidence.Inconclusive, "the watch ended"},
	})
}

func TestWriteOutagesWithoutAFault(t *testing.T) {
	// A write is tried each second for two minutes, and those from 60 s to 80 s fail.
	h := History{Started: timelineStart}
	for at := 10 * time.Second; at < 2*time.Minute; at += time.Second {
		op := Operation{Kind: OpWrite, Start: at, End: at + time.Millisecond, Outcome: Confirmed}
		if at >= time.Minute && at < 80*time.Second {
			op.Outcome = Failed
		}
		h.Operations = append(h.Operations, op)
	}
	judgeTimelines(t, func(m Members) evidence.Check { return QuorumKept(m, h) }, map[string]timelineCase{
		"beyond the limit":       {func(*timeline) {}, evidence.Fail, "no write was confirmed for 20.0 s from 00:01:00.0"},
		"within the limit":       {func(l *timeline) { l.MaxWriteOutage = 21 * time.Second }, evidence.Pass, "was 20.0 s"},
		"on a slow host":         {func(l *timeline) { l.Sick = "busy" }, evidence.Inconclusive, "busy"},
		"that a fault began":     {func(l *timeline) { l.pass(50*time.Second).strike("pause", 0, 5*time.Second) }, evidence.Pass, ""},
		"that an eviction began": {func(l *timeline) { l.pass(50*time.Second).strike("evict-pod", 0, time.Minute).replace(0) }, evidence.Fail, "20.0 s"},
		"long after a fault":     {func(l *timeline) { l.strike("pause", 0, 5*time.Second) }, evidence.Fail, "20.0 s"},
		"that a fault followed":  {func(l *timeline) { l.pass(67*time.Second).strike("pause", 0, 5*time.Second) }, evidence.Fail, "15.0 s"},
		"of a lone member":       {func(l *timeline) { l.ask(1) }, evidence.Pass, ""},
	})
}

func TestShutdownClean(t *testing.T) {
	pass, fail, none := evidence.Pass, evidence.Fail, Departure{}
	hang := func(l *timeline) *timeline {
		return l.terminate(0, none).pass(29*time.Second).exit(0, exitKilled).gone(0)
	}
	judgeTimelines(t, ShutdownClean, map[string]timelineCase{
		"in time":                {func(l *timeline) { l.replace(0) }, pass, "the slowest took 1.0 s"},
		"just in time":           {func(l *timeline) { l.terminate(0, none).pass(28*time.Second).exit(0, 0) }, pass, "29.0 s"},
		"killed at the end":      {func(l *timeline) { hang(l) }, fail, "was killed when its grace period of 30s ended"},
		"after a hook that hung": {func(l *timeline) { l.terminate(0, none).pass(31*time.Second).exit(0, 0) }, fail, "took 32.0 s"},
		"just too late":          {func(l *timeline) { l.terminate(0, none).pass(30*time.Second).exit(0, 0) }, evidence.Inconclusive, "just after"},
		"the previous release's": {func(l *timeline) { l.PreviousUntil = l.now; hang(l) }, pass, "no member"},
		"the candidate's":        {func(l *timeline) { l.PreviousUntil = l.now; hang(l.replace(0).ready(0)) }, fail, "was killed"},
		"killed on a slow host":  {func(l *timeline) { hang(l).Sick = "busy" }, evidence.Inconclusive, "busy"},
		"paused by Assay":        {func(l *timeline) { hang(l.strike("pause", 0, time.Minute)) }, pass, "no member"},
		"deleted by Assay":       {func(l *timeline) { hang(l.strike("delete-pod", 0, time.Minute)) }, fail, "was killed"},
		"never ready":            {func(l *timeline) { hang(l.replace(0)) }, pass, "1 times"},
		"no grace period":        {func(l *timeline) { l.gone(0) }, fail, "no grace period"},
		"removed by force":       {func(l *timeline) { l.terminate(0, none).gone(0) }, fail, "removed by force"},
		"still stopping":         {func(l *timeline) { l.terminate(0, none) }, evidence.Inconclusive, "had not stopped"},
		"stand-ins":              {func(l *timeline) { l.replace(0).StandIns = true }, evidence.Skipped, "stand-ins"},
	})
}

func TestMembersWithoutVotesNeedOneThatServes(t *testing.T) {
	pass, fail, none := evidence.Pass, evidence.Fail, Departure{}
	judgeTimelines(t, func(m Members) evidence.Check { m.NoVotes = true; return QuorumKept(m, History{}) }, map[string]timelineCase{
		"two at once":           {func(l *timeline) { l.terminate(2, none).terminate(1, none) }, pass, "2 times, and each time another still served"},
		"a shrink to one":       {func(l *timeline) { l.ask(1).terminate(2, none).terminate(1, none) }, pass, "2 times"},
		"the last one restarts": {func(l *timeline) { l.ask(1).terminate(2, none).terminate(1, none).replace(0) }, pass, "2 times"},
		"pods of other names": {
			func(l *timeline) {
				for i := range 3 {
					l.terminate(i, none).exit(i, 0).gone(i).start(i + 3).ready(i + 3)
				}
			}, pass, "3 times",
		},
		"all at once":            {func(l *timeline) { l.terminate(2, none).terminate(1, none).terminate(0, none) }, fail, "left 0 of 3"},
		"before any other is up": {func(l *timeline) { l.replace(2).replace(1).replace(0) }, fail, "db-1 had not become ready"},
		"a shrink to one that does not serve": {
			func(l *timeline) { l.ask(1).terminate(2, none).terminate(1, l.says(0, false)) }, fail, "db-0 was neither primary nor secondary",
		},
	})
}
