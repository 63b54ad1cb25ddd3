package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/explore/trial"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/subject/workload"
)

const (
	// leastBaseline is how often a workload runs without a fault before any of its plans.
	leastBaseline = 2
	// faultlessReplays is how often a plan without a fault is replayed, since such a bug is mostly a race.
	faultlessReplays = 4
	// linger is how long a further run stays at each step. A trial with a fault takes longer than one
	// without, and so sees what the operator would have done later anyway.
	linger = 30 * time.Second
	// faultTime is about what a fault adds to a trial, and cleanUpTime what a trial needs after its last step.
	faultTime, cleanUpTime = 20 * time.Second, 20 * time.Second
)

var errBudget = errors.New("the --budget ran out")

// track is how far one workload's runs without a fault have come.
type track struct {
	workload.Workload
	index int
	// due are the runs that go before most plans. The second is due once the first has come to its end.
	due, begun int
	// played says that a run has ended. Until then, the second may begin in a slot that has nothing else to do.
	played  bool
	givenUp bool
	// overhead is the most that a run took beside its steps.
	overhead time.Duration
	// runLonger runs it a last time, when a finding could be noise that the others missed.
	runLonger func()
}

// slots lets a number of trials run at once. One that follows up another goes before any new work.
type slots struct {
	changed *sync.Cond
	free    int
	// waiting counts the follow-ups, and working the jobs that have yet to end.
	waiting, working int
}

// work does the jobs as they come due, and returns when none is left.
func (e *explorer) work(next func() func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for s := &e.slots; ; {
		var job func()
		if s.free > 0 && s.waiting == 0 {
			job = next()
		}
		switch {
		case job != nil:
			s.free, s.working = s.free-1, s.working+1
			go func() {
				job()
				e.locked(func() { s.working-- })
			}()
		case s.working == 0:
			return
		default:
			s.changed.Wait()
		}
	}
}

// pace adds slots, one at a time while all are taken and the processors have time. It takes them back when
// those have none, or when there are more than the most.
func (e *explorer) pace(ctx context.Context, p Pace) {
	for added := 0; p.Most != nil && ctx.Err() == nil; {
		hasTime, extra := p.Spare(ctx), max(p.Most(ctx)-p.Least, 0)
		e.locked(func() {
			// Fewer than none are free until a trial has ended for each slot that was taken back.
			if s := &e.slots; hasTime && s.free <= 0 && added < extra {
				s.free, added = s.free+1, added+1
			} else if added > extra {
				s.free, added = s.free-(added-extra), extra
			} else if !hasTime && s.free >= 0 && added > 0 {
				s.free, added = s.free-1, added-1
			}
		})
	}
}

// locked makes a change that may let a job begin.
func (e *explorer) locked(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	e.slots.changed.Broadcast()
}

// takeSlot is for a job's further trial. Each trial gives its slot back.
func (e *explorer) takeSlot() {
	e.locked(func() {
		s := &e.slots
		for s.waiting++; s.free <= 0; {
			s.changed.Wait()
		}
		s.waiting, s.free = s.waiting-1, s.free-1
	})
}

// next prefers the most destructive plans to the runs without a fault of further workloads, and those to other plans.
func (e *explorer) next(ctx context.Context) func() {
	if ctx.Err() != nil || e.FailFast && e.found {
		return nil
	}
	c := nextOf(e.plans, e.fits)
	i := slices.IndexFunc(e.tracks, func(t *track) bool { return t.due > 0 })
	if i < 0 && c == nil {
		i = slices.IndexFunc(e.tracks, func(t *track) bool { return !t.played && t.begun < leastBaseline })
	}
	switch {
	case i >= 0 && (e.Replay != nil || e.left() > cleanUpTime) && (c == nil || c.rank != repeatsLoss):
		t := e.tracks[i]
		t.due, t.begun = max(t.due-1, 0), t.begun+1
		return func() { e.addToBaseline(ctx, t, 0) }
	case c != nil:
		c.begun = true
		return func() { e.attempt(ctx, c) }
	}
	return nil
}

func (e *explorer) left() time.Duration { return e.Budget - time.Since(e.began) }

func (e *explorer) trackOf(name string) *track {
	return e.tracks[slices.IndexFunc(e.tracks, func(t *track) bool { return t.Name == name })]
}

// fits reports whether a plan would end within the budget.
func (e *explorer) fits(c *candidate) bool {
	needed, baseline := e.trackOf(c.Workload).overhead+faultTime, e.baselines[c.Workload]
	for n := range c.Plan.Steps {
		needed += time.Duration(baseline.Slowest(n+1) * float64(time.Second))
	}
	return e.Replay != nil || needed <= e.left()
}

func (e *explorer) addToBaseline(ctx context.Context, t *track, linger time.Duration) {
	began := time.Now()
	run := trialRun{plan: planfile.New(t.Workload, plan.Fault{}), how: trial.Trial{Linger: linger}, played: func(record *oracle.Trial) {
		if t.played = true; record.Finished && !t.givenUp && t.begun+t.due < leastBaseline {
			t.due++
		}
	}}
	if e.Replay == nil && linger == 0 {
		run.deadline = e.began.Add(e.Budget - cleanUpTime)
	}
	record := e.try(ctx, run)
	e.locked(func() {
		t.played = true // also if its operator could not be installed
		overhead := time.Since(began) - linger*time.Duration(len(record.Steps))
		for _, step := range record.Steps {
			overhead -= time.Duration(step.Seconds * float64(time.Second))
		}
		t.overhead = max(t.overhead, overhead)
		runs := &e.record.Workloads[t.index]
		runs.Trials = append(runs.Trials, record.ID)
		if !record.Sound() && !t.givenUp {
			t.due, t.givenUp = 0, true
			e.say(fmt.Sprintf("giving up the workload %s, after trial %s", t.Name, record.ID))
		}
		e.announceBug(t.Name, record)
		e.derivePlans(t.Name)
	})
}

// derivePlans begins anew with each workload that has its baseline, so that the order in which they
// came does not decide which plans are pruned.
func (e *explorer) derivePlans(name string) {
	baseline := e.record.Baseline(name)
	if len(baseline) < leastBaseline || e.baselines[name] != nil || e.record.NoFault {
		return
	}
	if e.baselines[name] = baseline; e.Replay != nil {
		e.plans = []*candidate{{Attempt: oracle.Attempt{Plan: *e.Replay, Workload: name}}}
		return
	}
	e.plans = merge(e.plans, slices.DeleteFunc(derive(e.Workloads, e.baselines), e.inOtherShard))
}

func (e *explorer) announceBug(workload string, record *oracle.Trial) {
	if record.Bug != "" && !record.Disturbed {
		e.found = true
		e.say(fmt.Sprintf("found %s: %s", faultlessName(workload), record.Bug))
	}
}

// attempt runs a plan, and again if it shows a symptom. The search is by the proxy, which costs
// nothing, and the second run by the most real way that the cluster has.
func (e *explorer) attempt(ctx context.Context, c *candidate) {
	baseline := func() (b oracle.Baseline) {
		e.locked(func() { b = e.record.Baseline(c.Workload) })
		return b
	}
	once := func(by staleview.Way) oracle.Outcome {
		record := e.try(ctx, trialRun{plan: c.Plan, how: trial.Trial{Baseline: baseline()}, by: by})
		e.locked(func() {
			c.Trials = append(c.Trials, record.ID)
			e.announceBug(c.Workload, record)
		})
		if baseline().Judge(record).OnlyDiffers() {
			e.trackOf(c.Workload).runLonger()
		}
		return baseline().Judge(record)
	}
	if e.Replay != nil {
		once(e.run.StaleBy)
		return
	}
	if first := once(staleview.ByProxy); len(first.Symptoms) == 0 || ctx.Err() != nil {
		return
	}
	e.takeSlot()
	once(e.run.StaleBy)
	e.locked(func() {
		if r := e.record.Result(c.Attempt); len(r.Symptoms) > 0 {
			e.found = true
			e.say(fmt.Sprintf("found %s: %s", c.Plan.Name, r.Symptoms[0].Lines[0]))
		}
	})
}
