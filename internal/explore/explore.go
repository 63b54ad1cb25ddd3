// Package explore looks for stale-state and crash bugs. It runs a profile's workloads without a fault,
// derives plans from what the operator read and wrote, and tries them. It knows no operator by name.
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
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/explore/trial"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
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
	Workloads []workload.Workload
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

// explorer is the state of one exploration or replay.
type explorer struct {
	Options
	run      *fixture.Run
	parallel int
	recorder *sdk.Recorder
	say      func(string)
	began    time.Time
	key      []byte
	// extraBaseline runs a workload a last time without a fault, when a finding could be noise that the others missed.
	extraBaseline map[string]func()

	mu         sync.Mutex
	record     oracle.Exploration
	trials     int
	found      bool
	unsaved    bool
	containers check.Containers
}

// Run explores or replays, with at most parallel trials at once. The result lacks only inputs.unchanged.
func (o Options) Run(ctx context.Context, run *fixture.Run, parallel int, say func(string)) evidence.Scenario {
	e := &explorer{
		Options: o, run: run, parallel: parallel, say: say, began: time.Now(), key: []byte(rand.Text()), recorder: sdk.NewRecorder(o.Name(), run.Pressure, say),
		record: oracle.Exploration{Replay: o.Replay != nil, Trials: map[string]*oracle.Trial{}},
	}
	if o.Replay != nil {
		e.Workloads = []workload.Workload{planfile.Workload(*o.Replay)}
	}
	e.recorder.Step("run the workloads without a fault")
	e.recordBaselines(ctx)
	e.recorder.Step("try the plans")
	began := time.Now()
	e.tryAll(ctx)
	return e.conclude(ctx, time.Since(began))
}

// recordBaselines runs each workload without a fault, and derives the plans from that.
func (e *explorer) recordBaselines(ctx context.Context) {
	e.extraBaseline = map[string]func(){}
	for _, w := range e.Workloads {
		e.record.Workloads = append(e.record.Workloads, oracle.BaselineRuns{Name: w.Name})
		e.extraBaseline[w.Name] = sync.OnceFunc(func() { e.addToBaseline(ctx, w.Name, linger) })
	}
	var group errgroup.Group
	group.SetLimit(e.parallel)
	for _, w := range e.Workloads {
		for range leastBaseline {
			group.Go(func() error {
				e.addToBaseline(ctx, w.Name, 0)
				return nil
			})
		}
	}
	_ = group.Wait()
	if e.Replay == nil {
		e.record.Plans = slices.DeleteFunc(derive(e.Workloads, e.record.Baseline), e.inOtherShard)
	} else if len(e.record.Baseline(e.Replay.Name)) >= leastBaseline {
		e.record.Plans = []oracle.Attempt{{Plan: *e.Replay, Workload: e.Replay.Name}}
	}
}

// inOtherShard goes by the plan's name and not by its place, since each shard derives the plans anew.
func (e *explorer) inOtherShard(a oracle.Attempt) bool {
	if e.Shard == nil {
		return false
	}
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(a.Plan.Name))
	return int(sum.Sum32()>>8)%e.Shard.Count != e.Shard.Index-1
}

func (e *explorer) addToBaseline(ctx context.Context, name string, linger time.Duration) {
	i := slices.IndexFunc(e.Workloads, func(w workload.Workload) bool { return w.Name == name })
	if ctx.Err() != nil {
		return
	}
	id := e.try(ctx, planfile.New(e.Workloads[i], plan.Fault{}), trial.Trial{Linger: linger}, "")
	e.mu.Lock()
	defer e.mu.Unlock()
	e.record.Workloads[i].Trials = append(e.record.Workloads[i].Trials, id)
}

func (e *explorer) tryAll(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(e.parallel)
	for i := range e.record.Plans {
		group.Go(func() error {
			if a := &e.record.Plans[i]; a.Pruned == "" && ctx.Err() == nil && e.fits(*a) {
				e.attempt(ctx, a)
			}
			return nil
		})
	}
	_ = group.Wait()
}

// fits reports whether a plan may still begin.
func (e *explorer) fits(a oracle.Attempt) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	var seconds float64
	for n := range a.Plan.Steps {
		seconds += e.record.Baseline(a.Workload).Slowest(n + 1)
	}
	return e.Replay != nil || time.Since(e.began).Seconds()+seconds <= e.Budget.Seconds() && (!e.FailFast || !e.found)
}

// attempt runs a plan, and again if it shows a symptom. The search is by the proxy, which costs
// nothing, and the second run by the most real way that the cluster has.
func (e *explorer) attempt(ctx context.Context, a *oracle.Attempt) {
	once := func(by staleview.Way) oracle.Outcome {
		e.mu.Lock()
		baseline := e.record.Baseline(a.Workload)
		e.mu.Unlock()
		id := e.try(ctx, a.Plan, trial.Trial{Baseline: baseline}, by)
		e.mu.Lock()
		t := e.record.Trials[id]
		a.Trials, baseline = append(a.Trials, id), e.record.Baseline(a.Workload)
		e.mu.Unlock()
		if baseline.Judge(t).OnlyDiffers() {
			e.extraBaseline[a.Workload]()
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.record.Baseline(a.Workload).Judge(t)
	}
	if e.Replay != nil {
		once(e.run.StaleBy)
		return
	}
	if first := once(staleview.ByProxy); len(first.Symptoms) == 0 || ctx.Err() != nil {
		return
	}
	once(e.run.StaleBy)
	e.mu.Lock()
	defer e.mu.Unlock()
	if r := e.record.Result(*a); len(r.Symptoms) > 0 {
		e.found = true
		e.say(fmt.Sprintf("found %s: %s", a.Plan.Name, r.Symptoms[0].Lines[0]))
	}
}

// usual are the workloads that need only the operations that most profiles have.
var usual = []workload.Workload{
	{Name: "recreate", Steps: []workload.Step{{Operation: sdk.OpCreate, Members: 1}, {Operation: sdk.OpDelete}, {Operation: sdk.OpCreate}}},
	{Name: "resize", Steps: []workload.Step{{Operation: sdk.OpCreate, Members: 3}, {Operation: sdk.OpScale, Members: 1}, {Operation: sdk.OpScale, Members: 3}}},
}

// Workloads returns the usual workloads that a profile can run and does not replace, and then its own.
func Workloads(s *subject.Subject) []workload.Workload {
	return append(slices.DeleteFunc(slices.Clone(usual), func(w workload.Workload) bool {
		return w.Validate(s.OperationNames()) != nil || slices.ContainsFunc(s.Workloads, func(own workload.Workload) bool { return own.Name == w.Name })
	}), s.Workloads...)
}
