package explore

import (
	"context"
	"crypto/rand"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/explore/trial"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/scenarios"
)

const (
	// leastBaseline is how often a workload runs without a fault before any plan.
	leastBaseline = 2
	// linger is how long a further run stays at each step. A trial with a fault takes longer than one
	// without, and so sees what the operator would have done later anyway.
	linger = 30 * time.Second
)

// Options are the choices of an exploration or a replay.
type Options struct {
	// Workloads are explored, unless there is a plan to Replay.
	Workloads []plan.Workload
	Replay    *plan.Plan
	// Budget is the time by which the last plan's first run should have ended.
	Budget time.Duration
	// FailFast begins no plan after the first finding.
	FailFast bool
	// Shard, if set, is the part of the plans to try.
	Shard *evidence.Shard
}

// Name is the name under which the evidence holds the result.
func (o Options) Name() string {
	if o.Replay != nil {
		return "replay"
	}
	return "explore"
}

type campaign struct {
	Options
	run      *fixture.Run
	parallel int
	recorder *scenarios.Recorder
	say      func(string)
	began    time.Time
	key      []byte
	// onceMore runs a workload a last time without a fault, when a finding could be noise that the others missed.
	onceMore map[string]func()

	mu         sync.Mutex
	record     oracle.Exploration
	trials     int
	found      bool
	unsaved    bool
	containers check.Containers
}

// Run explores or replays, with at most parallel trials at once. The result lacks only inputs.unchanged.
func (o Options) Run(ctx context.Context, run *fixture.Run, parallel int, say func(string)) evidence.Scenario {
	c := &campaign{
		Options: o, run: run, parallel: parallel, say: say, began: time.Now(), key: []byte(rand.Text()), recorder: scenarios.NewRecorder(o.Name(), run.Pressure, say),
		record: oracle.Exploration{Replay: o.Replay != nil, Trials: map[string]*oracle.Trial{}},
	}
	if o.Replay != nil {
		c.Workloads = []plan.Workload{o.Replay.Workload}
	}
	c.recorder.Step("run the workloads without a fault")
	c.learn(ctx)
	c.recorder.Step("try the plans")
	began := time.Now()
	c.tryAll(ctx)
	return c.conclude(ctx, time.Since(began))
}

func (c *campaign) learn(ctx context.Context) {
	c.onceMore = map[string]func(){}
	for _, w := range c.Workloads {
		c.record.Workloads = append(c.record.Workloads, oracle.Learnt{Name: w.Name})
		c.onceMore[w.Name] = sync.OnceFunc(func() { c.addToBaseline(ctx, w.Name, linger) })
	}
	var group errgroup.Group
	group.SetLimit(c.parallel)
	for _, w := range c.Workloads {
		for range leastBaseline {
			group.Go(func() error {
				c.addToBaseline(ctx, w.Name, 0)
				return nil
			})
		}
	}
	_ = group.Wait()
	if c.Replay == nil {
		c.record.Plans = slices.DeleteFunc(derive(c.Workloads, c.record.Baseline), c.elsewhere)
	} else if len(c.record.Baseline(c.Replay.Name)) >= leastBaseline {
		c.record.Plans = []oracle.Attempt{{Plan: *c.Replay, Workload: c.Replay.Name}}
	}
}

// elsewhere goes by the plan's name and not by its place, since each shard derives the plans anew.
func (c *campaign) elsewhere(a oracle.Attempt) bool {
	if c.Shard == nil {
		return false
	}
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(a.Plan.Name))
	return int(sum.Sum32()>>8)%c.Shard.Count != c.Shard.Index-1
}

func (c *campaign) addToBaseline(ctx context.Context, workload string, linger time.Duration) {
	i := slices.IndexFunc(c.Workloads, func(w plan.Workload) bool { return w.Name == workload })
	if ctx.Err() != nil {
		return
	}
	id := c.try(ctx, plan.Plan{Workload: c.Workloads[i]}, trial.Trial{Linger: linger}, "")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record.Workloads[i].Trials = append(c.record.Workloads[i].Trials, id)
}

func (c *campaign) tryAll(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(c.parallel)
	for i := range c.record.Plans {
		group.Go(func() error {
			if a := &c.record.Plans[i]; a.Pruned == "" && ctx.Err() == nil && c.fits(*a) {
				c.attempt(ctx, a)
			}
			return nil
		})
	}
	_ = group.Wait()
}

// fits reports whether a plan may still begin.
func (c *campaign) fits(a oracle.Attempt) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var seconds float64
	for n := range a.Plan.Steps {
		seconds += c.record.Baseline(a.Workload).Slowest(n + 1)
	}
	return c.Replay != nil || time.Since(c.began).Seconds()+seconds <= c.Budget.Seconds() && (!c.FailFast || !c.found)
}

// attempt runs a plan, and again if it shows a symptom. The search is by the proxy, which costs
// nothing, and the second run by the most real way that the cluster has.
func (c *campaign) attempt(ctx context.Context, a *oracle.Attempt) {
	once := func(by staleview.Way) oracle.Outcome {
		c.mu.Lock()
		baseline := c.record.Baseline(a.Workload)
		c.mu.Unlock()
		id := c.try(ctx, a.Plan, trial.Trial{Baseline: baseline}, by)
		c.mu.Lock()
		t := c.record.Trials[id]
		a.Trials, baseline = append(a.Trials, id), c.record.Baseline(a.Workload)
		c.mu.Unlock()
		if baseline.Judge(t).OnlyDiffers() {
			c.onceMore[a.Workload]()
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.record.Baseline(a.Workload).Judge(t)
	}
	if c.Replay != nil {
		once(c.run.StaleBy)
		return
	}
	if first := once(staleview.ByProxy); len(first.Symptoms) == 0 || ctx.Err() != nil {
		return
	}
	once(c.run.StaleBy)
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.record.Result(*a); len(r.Symptoms) > 0 {
		c.found = true
		c.say(fmt.Sprintf("found %s: %s", a.Plan.Name, r.Symptoms[0].Lines[0]))
	}
}
