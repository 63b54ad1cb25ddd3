package oracle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

// Exploration is the record of an exploration or a replay.
type Exploration struct {
	// Replay says that the one plan was given, and so need not show a symptom twice.
	Replay bool `json:"replay,omitempty"`
	// NoFault says that this plan has no fault, so that its steps are all there is to judge.
	NoFault   bool           `json:"noFault,omitempty"`
	Workloads []BaselineRuns `json:"workloads"`
	Plans     []Attempt      `json:"plans"`

	Trials map[string]*Trial `json:"-"`
}

// BaselineRuns names the trials in which a workload ran without a fault.
type BaselineRuns struct {
	Name   string   `json:"name"`
	Trials []string `json:"trials"`
}

// Attempt is what became of one plan.
type Attempt struct {
	Plan     plan.Plan `json:"plan"`
	Workload string    `json:"workload"`
	// Destructive marks a plan that shows the operator again a request that made it delete something.
	Destructive bool `json:"destructive,omitempty"`
	// Pruned is why the plan cannot matter.
	Pruned string `json:"pruned,omitempty"`
	// Trials are its first run and, if that showed a symptom, its second. A plan that was left has none.
	Trials []string `json:"trials,omitempty"`
}

// Counts says how many plans were tried, pruned and left.
func (e *Exploration) Counts() (tried, pruned, left int) {
	for _, a := range e.Plans {
		switch {
		case a.Pruned != "":
			pruned++
		case len(a.Trials) > 0:
			tried++
		default:
			left++
		}
	}
	return tried, pruned, left
}

// Baseline returns the sound trials of a workload.
func (e *Exploration) Baseline(workload string) (b Baseline) {
	for _, w := range e.Workloads {
		for _, id := range w.Trials {
			if t := e.Trials[id]; w.Name == workload && t.Sound() {
				b = append(b, t)
			}
		}
	}
	return b
}

// Result is the judgement of a plan that was tried. Its symptoms are those that replayed.
type Result struct {
	Attempt
	Outcome
	// Shown is the trial that Outcome tells of.
	Shown *Trial
}

// Result judges a plan's trials.
func (e *Exploration) Result(a Attempt) Result {
	b, last := e.Baseline(a.Workload), e.Trials[a.Trials[len(a.Trials)-1]]
	first, r := b.Judge(e.Trials[a.Trials[0]]), Result{Attempt: a, Outcome: b.Judge(last), Shown: last}
	if e.Replay || len(first.Symptoms)+len(r.Symptoms) == 0 {
		r.Doubt = cmp.Or(first.Doubt, r.Doubt)
		return r
	}
	once := slices.Concat(first.Symptoms, r.Symptoms)[0]
	r.Symptoms = slices.DeleteFunc(r.Symptoms, func(s Symptom) bool { return len(a.Trials) < 2 || !first.Shows(s.Oracle) })
	if len(r.Symptoms) == 0 {
		r.Doubt = fmt.Sprintf("one run broke %s (%s), but that did not replay", once.Oracle, once.Lines[0])
	}
	return r
}

// Results judges every plan that was tried.
func (e *Exploration) Results() (results []Result) {
	for _, a := range e.Plans {
		if len(a.Trials) > 0 {
			results = append(results, e.Result(a))
		}
	}
	return results
}

// oracles are in the order of their weight, each with what a finding says.
var oracles = []struct {
	evidence.Definition
	found string
}{
	{noLiveDeletion, "Live objects were deleted"},
	{dataIntact, "Data was lost"},
	{noPanic, "The operator crashed"},
	{converges, "It did not converge"},
	{sameEndState, "The end state differs"},
	{sameCounts, "Objects were created or deleted a different number of times"},
}

// Judge returns the checks of the exploration as a whole.
func (e *Exploration) Judge() []evidence.Check {
	if e.NoFault && len(e.Plans) == 0 {
		checks := []evidence.Check{e.faultFree()}
		for _, d := range Definitions()[1:] {
			checks = append(checks, d.Result(evidence.Skipped, "the plan has no fault"))
		}
		return checks
	}
	results := e.Results()
	checks := []evidence.Check{e.faultFree(), e.triggersFired(results)}
	for _, oracle := range oracles {
		var found, doubts []string
		passed, documents := 0, 0
		for _, r := range results {
			i := slices.IndexFunc(r.Symptoms, func(s Symptom) bool { return s.Oracle == oracle.ID })
			switch {
			case i >= 0:
				found = append(found, r.Plan.Name+": "+strings.Join(r.Symptoms[i].Lines, "\n  "))
			case r.Unfired != "":
			case r.Doubt != "":
				doubts = append(doubts, r.Plan.Name+": "+r.Doubt)
			case r.Uncounted && oracle.ID == SameCounts:
				doubts = append(doubts, r.Plan.Name+": its counts cannot be compared, since a deleted database came back")
			default:
				passed, documents = passed+1, documents+r.Shown.Documents
			}
		}
		c := verdict(oracle.Definition, fmt.Sprintf("that held in %d plans", passed), found, doubts)
		switch {
		case c.Verdict != evidence.Pass:
		case passed == 0:
			c.Verdict, c.Observed = evidence.Inconclusive, "no plan's fault took effect"
		case oracle.ID == DataIntact && documents == 0:
			c.Verdict, c.Observed = evidence.Skipped, "there was no database to write to"
		case oracle.ID == SameEndState && results[0].Shown.Plan.IgnoreStatus:
			c.Observed += "; no status was compared"
		}
		checks = append(checks, c)
	}
	return checks
}

func verdict(d evidence.Definition, passed string, found, doubts []string) evidence.Check {
	c := d.Result(evidence.Pass, passed)
	switch {
	case len(found) > 0:
		c.Verdict, c.Observed = evidence.Fail, strings.Join(check.Abridged(found, 4), "\n")
	case len(doubts) > 0:
		c.Verdict, c.Observed = evidence.Inconclusive, strings.Join(check.Abridged(doubts, 8), "\n")
	}
	return c
}

func (e *Exploration) triggersFired(results []Result) evidence.Check {
	var doubts []string
	for _, r := range results {
		if r.Unfired != "" {
			doubts = append(doubts, r.Plan.Name+": "+r.Unfired)
		}
	}
	tried, pruned, left := e.Counts()
	counts := fmt.Sprintf("plans: %d tried, %d pruned, %d left", tried, pruned, left)
	if tried == 0 {
		doubts = append(doubts, counts)
	}
	for _, a := range e.Plans {
		if a.Destructive && a.Pruned == "" && len(a.Trials) == 0 {
			doubts = append(doubts, a.Plan.Name+" is among the most destructive plans, and was left; give a larger --budget")
		}
	}
	return verdict(triggersFired, counts, nil, doubts)
}

// The files inside the scenario's folder.
const (
	ExplorationFile = "plans.json"
	TrialFile       = "trial.json"
)

// TrialDir is the folder of a trial's recordings, inside the scenario's.
func TrialDir(id string) string { return path.Join("trials", id) }

// Read loads an exploration and its trials from the scenario's folder.
func Read(folder fs.FS) (*Exploration, error) {
	e := &Exploration{Trials: map[string]*Trial{}}
	if err := readJSON(folder, ExplorationFile, e); err != nil {
		return nil, err
	}
	var ids []string
	for _, w := range e.Workloads {
		ids = append(ids, w.Trials...)
	}
	for _, a := range e.Plans {
		ids = append(ids, a.Trials...)
	}
	for _, id := range ids {
		t := new(Trial)
		lines, err := check.ReadRecording(folder, path.Join(TrialDir(id), check.TraceFile))
		if err == nil {
			t.Trace, err = trace.Read(bytes.NewReader(lines))
		}
		if err = errors.Join(err, readJSON(folder, path.Join(TrialDir(id), TrialFile), t)); err != nil {
			return nil, err
		}
		e.Trials[id] = t
	}
	return e, nil
}

func readJSON(folder fs.FS, name string, into any) error {
	data, err := check.ReadRecording(folder, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
