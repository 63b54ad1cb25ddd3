// Package oracletest writes the records of trials for tests.
package oracletest

import (
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/check/plan"
	"github.com/assay/assay/internal/check/trace"
)

// Resource is that of the database.
const Resource = "things.example.com"

// Script is a trial in the making, with an operator that watches all that it writes.
type Script struct {
	*oracle.Trial
	live    map[oracle.Key]oracle.Object
	version uint64
	now     time.Time
}

// Begin starts a trial.
func Begin(f plan.Fault) *Script {
	s := &Script{Trial: &oracle.Trial{Plan: plan.Plan{Name: "w", Fault: f}, Namespace: "ns"}, live: map[oracle.Key]oracle.Object{}}
	return s.Mark(trace.MarkStart).List("", "0", 0)
}

// Recreate is a database that is made, deleted and made again.
func Recreate(f plan.Fault) *Script {
	s := Begin(f)
	create := func() {
		s.Step("create").Create("secrets", "db").Create("statefulsets.apps", "db").Create("persistentvolumeclaims", "data-db-0").Settle()
	}
	create()
	s.Step("delete").Delete("statefulsets.apps", "db").Delete("persistentvolumeclaims", "data-db-0")
	s.change(oracle.Key{Resource: "secrets", Name: "db"}, "DELETED", false).change(oracle.Key{Resource: Resource, Name: "db"}, "DELETED", true).Settle()
	create()
	return s
}

func (s *Script) add(e trace.Entry) *Script {
	s.now = s.now.Add(time.Millisecond)
	e.Seq, e.Time = uint64(len(s.Trace))+1, s.now
	s.Trace = append(s.Trace, e)
	return s
}

// Mark adds a mark.
func (s *Script) Mark(mark trace.Mark) *Script { return s.add(trace.Entry{Mark: mark}) }

// Pause lets a reconcile end.
func (s *Script) Pause() *Script {
	s.now = s.now.Add(time.Minute)
	return s
}

// List is a list of the databases that was served a version.
func (s *Script) List(selector, asked string, served uint64) *Script {
	request := trace.Request{Verb: trace.List, Resource: Resource, Namespace: s.Namespace, LabelSelector: selector, ResourceVersion: asked}
	return s.add(trace.Entry{Request: request, Code: http.StatusOK, Version: strconv.FormatUint(served, 10)})
}

func (s *Script) change(key oracle.Key, event string, deleting bool) *Script {
	if event == "ADDED" {
		s.live[key] = oracle.Object{Key: key, UID: rand.Text(), Fields: map[string]string{"spec.replicas": "1", "data.password": oracle.Digest + rand.Text()}}
	}
	s.version++
	uid := s.live[key].UID
	s.Changes = append(s.Changes, oracle.Change{Key: key, UID: uid, Version: s.version, Deleting: deleting, Gone: event == "DELETED"})
	if event == "DELETED" {
		delete(s.live, key)
	}
	return s.add(trace.Entry{
		Request: trace.Request{Verb: trace.Watch, Resource: key.Resource, Namespace: s.Namespace}, Event: event,
		Objects: []trace.Object{{Namespace: s.Namespace, Name: key.Name, UID: uid, Version: strconv.FormatUint(s.version, 10), Deleting: deleting}},
	})
}

func (s *Script) write(verb trace.Verb, resource, name, event string) *Script {
	s.change(oracle.Key{Resource: resource, Name: name}, event, false)
	request := trace.Request{Verb: verb, Resource: resource, Namespace: s.Namespace, Name: name}
	return s.add(trace.Entry{Request: request, Code: http.StatusOK, Objects: s.Trace[len(s.Trace)-1].Objects})
}

// Step requests create, delete, or any change of the database's spec.
func (s *Script) Step(operation string) *Script {
	key, event := oracle.Key{Resource: Resource, Name: "db"}, "MODIFIED"
	if operation == "create" {
		event = "ADDED"
	}
	s.Pause().Mark(trace.MarkStep).change(key, event, operation == "delete")
	s.Plan.Steps, s.Steps = append(s.Plan.Steps, plan.Step{Operation: operation}), append(s.Steps, oracle.Step{Target: key, Requested: s.version})
	return s
}

// Create is a write of the operator. The object has one replica and a password.
func (s *Script) Create(resource, name string) *Script {
	return s.write(trace.Create, resource, name, "ADDED")
}

// Delete is a write of the operator.
func (s *Script) Delete(resource, name string) *Script {
	return s.write(trace.Delete, resource, name, "DELETED")
}

// Set is a write of the operator. An empty value removes the field.
func (s *Script) Set(resource, name, path, value string) *Script {
	o := s.live[oracle.Key{Resource: resource, Name: name}]
	o.Fields = maps.Clone(o.Fields)
	if o.Fields[path] = value; value == "" {
		delete(o.Fields, path)
	}
	s.live[o.Key] = o
	return s.write(trace.Update, resource, name, "MODIFIED")
}

// Release ends a held view.
func (s *Script) Release() *Script {
	s.Released = s.version
	return s.Mark(trace.MarkRelease)
}

// Settle ends the step.
func (s *Script) Settle() *Script {
	step := &s.Steps[len(s.Steps)-1]
	step.Settled, step.Objects = s.version, slices.Collect(maps.Values(s.live))
	return s
}

// End returns the finished trial.
func (s *Script) End() *oracle.Trial {
	s.Finished, s.Documents = true, 1
	return s.Mark(trace.MarkEnd).Trial
}
