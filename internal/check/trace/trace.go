// Package trace defines the record that the API proxy keeps of an operator's requests.
//
// An entry holds identities and versions, never the content of an object, the message of an error
// or the command of an exec, since any of those can carry a Secret's value.
package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"time"
)

// Verb is a request's verb, as RBAC names it.
type Verb string

// The verbs of requests for resources.
const (
	Get              Verb = "get"
	List             Verb = "list"
	Watch            Verb = "watch"
	Create           Verb = "create"
	Update           Verb = "update"
	Patch            Verb = "patch"
	Delete           Verb = "delete"
	DeleteCollection Verb = "deletecollection"
)

// Reads reports whether the verb reads a resource.
func (v Verb) Reads() bool { return v == Get || v == List || v == Watch }

// Writes reports whether the verb changes a resource.
func (v Verb) Writes() bool {
	return v == Create || v == Update || v == Patch || v == Delete || v == DeleteCollection
}

// Mark names a point in a trace.
type Mark string

// The marks. The proxy writes MarkStart, MarkCut and MarkFail, and the harness asks for the others.
const (
	MarkStart   Mark = "start"
	MarkHold    Mark = "hold"
	MarkRelease Mark = "release"
	MarkEnd     Mark = "end"
	// MarkAdvance comes before a held view moves to a later version, at which it is held again.
	MarkAdvance Mark = "advance"
	// MarkStep comes before each step of a workload.
	MarkStep Mark = "step"
	// MarkCut follows the write after which the proxy cut its caller off.
	MarkCut Mark = "cut"
	// MarkFail follows the write that the proxy answered with an error of its own.
	MarkFail Mark = "fail"
)

// EventError is the type of a watch event that carries a status in place of an object.
const EventError = "ERROR"

// Entry is a mark, an answered request, or one event of a watch. It is recorded before the caller
// can see the answer, so a read always precedes the writes that it caused.
type Entry struct {
	// Seq counts entries from 1, without gaps.
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Mark Mark      `json:"mark,omitempty"`

	// Request is what was asked. An event repeats the request of its watch.
	Request

	// Event is the type of a watch event, and Watch the Seq of the entry that opened its watch.
	Event string `json:"event,omitempty"`
	Watch uint64 `json:"watch,omitempty"`

	// Code is the HTTP status, or that of an ERROR event. It is 0 when no answer came, in which
	// case a write may or may not have happened.
	Code   int    `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Version is the resourceVersion of a list or a bookmark.
	Version string `json:"version,omitempty"`
	// Objects are those that a read served, or that a write left or removed.
	Objects []Object `json:"objects,omitempty"`
	// Undecoded says why the proxy could not tell what the request or its answer held.
	Undecoded string `json:"undecoded,omitempty"`
}

// Request is the part of an entry that the caller chose.
type Request struct {
	Verb Verb `json:"verb,omitempty"`
	// Path is set in place of Resource for discovery and other requests that name no resource.
	Path string `json:"path,omitempty"`
	// Resource is the plural name and the group, as in "statefulsets.apps".
	Resource    string `json:"resource,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name,omitempty"`

	ResourceVersion      string `json:"resourceVersion,omitempty"`
	ResourceVersionMatch string `json:"resourceVersionMatch,omitempty"`
	LabelSelector        string `json:"labelSelector,omitempty"`
	FieldSelector        string `json:"fieldSelector,omitempty"`
	// Streaming marks a streaming list: a watch with sendInitialEvents=true.
	Streaming bool `json:"streaming,omitempty"`
	// Continued marks a page after the first.
	Continued bool `json:"continued,omitempty"`

	DryRun        bool          `json:"dryRun,omitempty"`
	Preconditions Preconditions `json:"preconditions,omitzero"`
}

// Signature tells a request from others in a way that holds from one run to the next.
type Signature struct {
	Verb        Verb   `json:"verb" yaml:"verb"`
	Resource    string `json:"resource" yaml:"resource"`
	Subresource string `json:"subresource,omitempty" yaml:"subresource,omitempty"`
	Name        string `json:"name,omitempty" yaml:"name,omitempty"`
}

func (s Signature) String() string {
	return string(s.Verb) + " " + path.Join(s.Resource, s.Name, s.Subresource)
}

// Signature leaves out the namespace and the versions.
func (r Request) Signature() Signature {
	return Signature{Verb: r.Verb, Resource: r.Resource, Subresource: r.Subresource, Name: r.Name}
}

// OnLock reports whether a request is for one of the objects that leader elections use, given the
// namespace of the databases.
func (r Request) OnLock(namespace string) bool {
	return r.Resource == "leases.coordination.k8s.io" ||
		(r.Resource == "configmaps" || r.Resource == "endpoints") && r.Namespace != "" && r.Namespace != namespace
}

// Preconditions are what a write required of its target.
type Preconditions struct {
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// Object identifies one state of one object.
type Object struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	Version   string `json:"version,omitempty"`
	// Deleting says that it has a deletionTimestamp.
	Deleting bool `json:"deleting,omitempty"`
}

// Succeeded reports whether the entry is a request that was answered with success.
func (e Entry) Succeeded() bool { return e.Event == "" && e.Code >= 200 && e.Code < 300 }

// Wrote reports whether the entry is a write that the apiserver carried out.
func (e Entry) Wrote() bool { return e.Verb.Writes() && e.Succeeded() && !e.DryRun }

// Changed reports whether the entry is a write that did something after a version. Many operators send,
// on every pass, writes that leave their object as it was.
func (e Entry) Changed(after uint64) bool {
	if e.Verb == Delete || e.Verb == DeleteCollection || len(e.Objects) == 0 {
		return e.Wrote() && (e.Verb == Delete || len(e.Objects) > 0)
	}
	left := e.Objects[0]
	version, _ := strconv.ParseUint(left.Version, 10, 64)
	// The removal of the last finalizer is answered with the version before it.
	return e.Wrote() && (left.Deleting && e.Subresource == "" || version > after && left.Version != e.Preconditions.ResourceVersion)
}

// Object returns the entry's object with the given UID.
func (e Entry) Object(uid string) (Object, bool) {
	if i := slices.IndexFunc(e.Objects, func(o Object) bool { return o.UID == uid }); uid != "" && i >= 0 {
		return e.Objects[i], true
	}
	return Object{}, false
}

// Trace is the entries of one proxy, in order.
type Trace []Entry

// Complete returns an error unless the trace runs from its start mark to its end mark with every
// entry present and decoded.
func (t Trace) Complete() error {
	if len(t) == 0 {
		return errors.New("the trace is empty")
	}
	for i, e := range t {
		if want := uint64(i) + 1; e.Seq != want {
			return fmt.Errorf("the trace has entry %d where entry %d belongs", e.Seq, want)
		}
		if e.Undecoded != "" {
			return fmt.Errorf("entry %d of the trace (%s %s) was not decoded: %s", e.Seq, e.Verb, e.Resource, e.Undecoded)
		}
	}
	if t[0].Mark != MarkStart {
		return errors.New("the trace lacks its start mark")
	}
	if last := t[len(t)-1]; last.Mark != MarkEnd {
		return fmt.Errorf("the trace stops at entry %d, without its end mark", last.Seq)
	}
	return nil
}

// Cut splits the trace around the first entry with the mark. Without one, all of it is before.
func (t Trace) Cut(mark Mark) (before, after Trace, found bool) {
	if i := slices.IndexFunc(t, func(e Entry) bool { return e.Mark == mark }); i >= 0 {
		return t[:i], t[i+1:], true
	}
	return t, nil, false
}

// Marked returns the first entry with the mark, or the zero Entry.
func (t Trace) Marked(mark Mark) Entry {
	e, _ := t.First(func(e Entry) bool { return e.Mark == mark })
	return e
}

// First returns the first entry that matches.
func (t Trace) First(match func(Entry) bool) (Entry, bool) {
	if i := slices.IndexFunc(t, match); i >= 0 {
		return t[i], true
	}
	return Entry{}, false
}

// Write writes the trace as JSON, one entry a line. A trace without entries is one blank line: a run
// saves no empty file, and a missing trace must not pass for an empty one.
func (t Trace) Write(w io.Writer) error {
	if len(t) == 0 {
		_, err := io.WriteString(w, "\n")
		return err
	}
	encoder := json.NewEncoder(w)
	for _, e := range t {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

// maxEntries bounds the memory of a trace, whose shortest line takes a hundred times its length there.
const maxEntries = 500_000

// Read reads what Write wrote.
func Read(r io.Reader) (Trace, error) {
	decoder := json.NewDecoder(r)
	decoder.DisallowUnknownFields()
	var t Trace
	for {
		var e Entry
		switch err := decoder.Decode(&e); {
		case errors.Is(err, io.EOF):
			return t, nil
		case err != nil:
			return nil, fmt.Errorf("trace line %d: %w", len(t)+1, err)
		case len(t) == maxEntries:
			return nil, fmt.Errorf("the trace has more than the limit of %d entries", maxEntries)
		}
		t = append(t, e)
	}
}
