// Package oracle judges the trials of an exploration, by comparing each that had a fault with those
// that had none. It reads only what they recorded.
package oracle

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

// Trial is the record of one run of a plan, or of a workload without a fault.
type Trial struct {
	ID        string    `json:"id"`
	Plan      plan.Plan `json:"plan"`
	Namespace string    `json:"namespace"`
	// Locks are the ConfigMaps and Endpoints of an operator that shares the namespace, as resource/name.
	Locks []string `json:"locks,omitempty"`
	// Steps are those that were begun.
	Steps []Step `json:"steps"`
	// Changes are what the harness saw on its own connection, in the order of their versions.
	Changes []Change `json:"changes"`
	// Noise are the fields that differed from the baseline before the fault.
	Noise []string `json:"noise,omitempty"`
	// Finished says that every step was taken and the last state was read.
	Finished bool `json:"finished"`

	// By is what served a stale view. Held is the version at which the view stopped, and Released the
	// cluster's when it moved on.
	By       string `json:"by,omitempty"`
	Held     uint64 `json:"held,omitempty"`
	Released uint64 `json:"released,omitempty"`

	// Documents is how many were read back at the end. It is 0 where there is no database to ask.
	Documents int    `json:"documents,omitempty"`
	LostData  string `json:"lostData,omitempty"`
	// Stalled is a wait that ran out on a healthy cluster, and Crashed a panic or an end that was not asked for.
	Stalled string `json:"stalled,omitempty"`
	Crashed string `json:"crashed,omitempty"`
	// CameBack tells of a deleted database that was made again. The trial then deleted it once more.
	CameBack string `json:"cameBack,omitempty"`
	// Bug repeats the first of LostData, Crashed and CameBack that came with no fault.
	Bug string `json:"bug,omitempty"`
	// Problem is why the trial could not go on, and Disturbed that the environment broke while it ran.
	Problem   string `json:"problem,omitempty"`
	Disturbed bool   `json:"disturbed,omitempty"`

	Trace trace.Trace `json:"-"`
}

// Step is what became of one step of the workload.
type Step struct {
	// Target is the object by which its operation is judged.
	Target Key `json:"target"`
	// Requested is the version that the step's own write gave Target.
	Requested uint64 `json:"requested,omitempty"`
	// Settled is the cluster's version once the step had taken effect, and Objects what there was then.
	// A step that the next one overtook has neither.
	Settled uint64   `json:"settled,omitempty"`
	Objects []Object `json:"objects,omitempty"`
	Seconds float64  `json:"seconds"`
}

// Key names an object in every run. Those with generated names share the name "*".
type Key struct {
	Resource string `json:"resource"`
	Name     string `json:"name"`
}

// Generated is the Name in the key of an object whose name differs with each run.
const Generated = "*"

func (k Key) String() string { return k.Resource + "/" + k.Name }

// Object is one state of an object that lasts.
type Object struct {
	Key
	UID string `json:"uid"`
	// Fields are its values by path. Every text is a keyed digest, since any may be a secret.
	Fields map[string]string `json:"fields"`
}

// Replicas is the size that the object asks for, if it has one.
func (o Object) Replicas() (int, bool) {
	n, err := strconv.Atoi(o.Fields["spec.replicas"])
	return n, err == nil
}

// Change is one version of an object.
type Change struct {
	Key
	UID        string    `json:"uid"`
	Version    uint64    `json:"version"`
	Generation int64     `json:"generation,omitempty"`
	Time       time.Time `json:"time"`
	Deleting   bool      `json:"deleting,omitempty"`
	Gone       bool      `json:"gone,omitempty"`
}

// Find returns the object that the step left under a key.
func (s Step) Find(key Key) (Object, bool) {
	if i := slices.IndexFunc(s.Objects, func(o Object) bool { return o.Key == key }); i >= 0 {
		return s.Objects[i], true
	}
	return Object{}, false
}

// Step returns the nth step, counted from 1. Before the first there is nothing.
func (t *Trial) Step(n int) Step {
	if n < 1 || n > len(t.Steps) {
		return Step{}
	}
	return t.Steps[n-1]
}

// TraceOf returns the entries from the start of the nth step to that of the next.
func (t *Trial) TraceOf(n int) trace.Trace {
	rest := t.Trace
	for range n {
		_, rest, _ = rest.Cut(trace.MarkStep)
	}
	entries, _, _ := rest.Cut(trace.MarkStep)
	return entries
}

// OnLock reports whether a request is for one of the objects that leader elections use.
func (t *Trial) OnLock(e trace.Entry) bool {
	return e.OnLock(t.Namespace) || slices.Contains(t.Locks, e.Resource+"/"+e.Name)
}

// Sound reports whether a trial without a fault can stand for how the operator behaves.
func (t *Trial) Sound() bool { return t.flaw() == "" }

func (t *Trial) flaw() string {
	if why := cmp.Or(t.Stalled, t.Problem); why != "" {
		return why
	}
	// Harm that is reported as a bug of its own does not keep the workload's plans from being tried.
	if why := cmp.Or(t.LostData, t.Crashed); why != "" && t.Bug == "" {
		return why
	}
	if err := t.Trace.Complete(); err != nil {
		return err.Error()
	}
	if !t.Finished || t.Disturbed {
		return "it was cut short"
	}
	// An operator that finds the apiserver in another way would pass every plan.
	if _, wrote := t.Trace.First(func(e trace.Entry) bool { return e.Wrote() && e.Namespace == t.Namespace && !t.OnLock(e) }); !wrote {
		return "the operator wrote nothing through the API proxy"
	}
	return ""
}

// events are the first sights of objects, and the first signs of their deletion.
type events struct{ created, deleted map[Key][]Change }

// eventsIn covers the versions above after, up to and including until.
func (t *Trial) eventsIn(after, until uint64) events {
	e := events{created: map[Key][]Change{}, deleted: map[Key][]Change{}}
	seen, deleting := map[string]bool{}, map[string]bool{}
	for _, c := range t.Changes {
		inside := c.Version > after && c.Version <= until
		if !seen[c.UID] && inside {
			e.created[c.Key] = append(e.created[c.Key], c)
		}
		seen[c.UID] = true
		if c.Deleting || c.Gone {
			if !deleting[c.UID] && inside {
				e.deleted[c.Key] = append(e.deleted[c.Key], c)
			}
			deleting[c.UID] = true
		}
	}
	return e
}
