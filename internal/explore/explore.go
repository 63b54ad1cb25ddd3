// Package explore looks for stale-state and crash bugs. It runs a profile's workloads without a fault,
// derives plans from what the operator read and wrote, and tries them. It knows no operator by name.
package explore

import (
	"context"
	"crypto/rand"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/explore/planfile"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/subject/workload"
	"github.com/assay/assay/scenarios/sdk"
)

// Options are the choices of an exploration or a replay.
type Options struct {
	// Workloads are explored, unless there is a plan to Replay.
	Workloads []workload.Workload
	Replay    *plan.Plan
	// Budget is the time by which every trial should have ended, but those that confirm a symptom.
	Budget time.Duration
	// FailFast begins no plan after the first finding.
	FailFast bool
	// Shard, if set, is the part of the plans to try.
	Shard *evidence.Shard
}

// Pace is how many trials run at once: Least, and up to Most while Spare finds that the processors have time.
type Pace struct {
	Least int
	// Most may change as the exploration goes on. It is nil for a fixed number.
	Most  func(context.Context) int
	Spare func(context.Context) bool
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
	recorder *sdk.Recorder
	say      func(string)
	began    time.Time
	key      []byte

	mu     sync.Mutex
	slots  slots
	tracks []*track
	// baselines are the runs from which plans were derived, by workload.
	baselines  map[string]oracle.Baseline
	plans      []*candidate
	record     oracle.Exploration
	trials     int
	found      bool
	unsaved    bool
	containers check.Containers
}

// Run explores or replays. The result lacks only inputs.unchanged.
func (o Options) Run(ctx context.Context, run *fixture.Run, pace Pace, say func(string)) evidence.Scenario {
	e := &explorer{
		Options: o, run: run, say: say, began: time.Now(), key: []byte(rand.Text()), recorder: sdk.NewRecorder(o.Name(), run.Pressure, say),
		baselines: map[string]oracle.Baseline{}, record: oracle.Exploration{Replay: o.Replay != nil, Trials: map[string]*oracle.Trial{}},
	}
	e.slots = slots{changed: sync.NewCond(&e.mu), free: pace.Least}
	pacing, endPacing := context.WithCancel(ctx)
	defer endPacing()
	go e.pace(pacing, pace)
	due := 1
	if o.Replay != nil {
		e.Workloads, due = []workload.Workload{planfile.Workload(*o.Replay)}, leastBaseline
		if e.record.NoFault = o.Replay.Fault.Kind == plan.None; e.record.NoFault {
			due = faultlessReplays
		}
	}
	for i, w := range e.Workloads {
		t := &track{Workload: w, index: i, due: due}
		t.runLonger = sync.OnceFunc(func() {
			e.takeSlot()
			e.addToBaseline(ctx, t, linger)
		})
		e.tracks, e.record.Workloads = append(e.tracks, t), append(e.record.Workloads, oracle.BaselineRuns{Name: w.Name})
	}
	e.recorder.Step("run the workloads without a fault, and try their plans")
	e.work(func() func() { return e.next(ctx) })
	for _, c := range e.plans {
		e.record.Plans = append(e.record.Plans, c.Attempt)
	}
	return e.conclude(ctx)
}

// inOtherShard goes by the plan's name and not by its place, since each shard derives the plans anew.
func (e *explorer) inOtherShard(a *candidate) bool {
	if e.Shard == nil {
		return false
	}
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(a.Plan.Name))
	return int(sum.Sum32()>>8)%e.Shard.Count != e.Shard.Index-1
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
