package trial

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/fault/staleview"
)

// state is what the observer has shown of the database so far, in the form that the oracles compare.
type state struct {
	*staleview.Observer
	namespace string
	key       []byte
	// targets are the resources that the workload writes. Their status is the operator's word, and is compared
	// too, unless the plan says otherwise.
	targets      []string
	ignoreStatus bool

	live     map[types.UID]entry
	changes  []oracle.Change
	operator staleview.OperatorObjects
	// moved is when a field that is compared last changed.
	moved time.Time
}

type entry struct {
	key    oracle.Key
	object *unstructured.Unstructured
	fields map[string]string
}

var ordinal = regexp.MustCompile(`^\d{1,3}$`)

func keyOf(resource string, o *unstructured.Unstructured) oracle.Key {
	// A StatefulSet's pods have a generateName too, but their names are the same in each run.
	if prefix := o.GetGenerateName(); prefix != "" && !ordinal.MatchString(strings.TrimPrefix(o.GetName(), prefix)) {
		return oracle.Key{Resource: resource, Name: oracle.Generated}
	}
	return oracle.Key{Resource: resource, Name: o.GetName()}
}

// update takes in the observer's new events.
func (s *state) update() {
	for _, event := range s.Drain() {
		o := event.Object
		// The pods of tasks, and what is the harness's or the operator's own, are no part of the database.
		// An object that was a part stays one, so that its deletion is seen, unless it has become a lock.
		_, known := s.live[o.GetUID()]
		apart := s.operator.Note(event.Resource, o) || o.GetKind() == "Pod" && !staleview.Serves(o)
		if apart && (!known || slices.Contains(s.operator.Locks, event.Resource+"/"+o.GetName())) {
			delete(s.live, o.GetUID())
			continue
		}
		e := entry{keyOf(event.Resource, o), o, flattener{s.key, strings.NewReplacer()}.fields(o, false)}
		if event.Deleted || !maps.Equal(s.live[o.GetUID()].fields, e.fields) {
			s.moved = event.Time
		}
		s.changes = append(s.changes, oracle.Change{
			Key: e.key, UID: string(o.GetUID()), Version: oracle.Version(o.GetResourceVersion()), Generation: o.GetGeneration(),
			Time: event.Time.UTC(), Deleting: o.GetDeletionTimestamp() != nil, Gone: event.Deleted,
		})
		if s.live[o.GetUID()] = e; event.Deleted {
			delete(s.live, o.GetUID())
		}
	}
}

// catchUp waits until the state is that of a consistent read, and returns a version at or above every change so far.
func (s *state) catchUp(ctx context.Context) (uint64, error) {
	version, _, err := s.Sync(ctx)
	return version, err
}

// objects returns the present state.
func (s *state) objects() (objects []oracle.Object) {
	s.update()
	names := []string{s.namespace, "NAMESPACE"}
	for uid, e := range s.live {
		names = append(names, string(uid), e.key.String())
	}
	f := flattener{s.key, strings.NewReplacer(names...)}
	for uid, e := range s.live {
		objects = append(objects, oracle.Object{Key: e.key, UID: string(uid), Fields: f.fields(e.object, !s.ignoreStatus && slices.Contains(s.targets, e.key.Resource))})
	}
	slices.SortFunc(objects, func(a, b oracle.Object) int { return cmp.Compare(a.String()+a.UID, b.String()+b.UID) })
	return objects
}

// history returns the changes so far, by version.
func (s *state) history() []oracle.Change {
	s.update()
	return slices.SortedStableFunc(slices.Values(s.changes), func(a, b oracle.Change) int { return cmp.Compare(a.Version, b.Version) })
}

func (s *state) locks() []string {
	s.update()
	return slices.Clone(s.operator.Locks)
}

// lastChange returns when anything last changed, and names an object that is on its way, if any is.
func (s *state) lastChange() (since time.Time, underWay string) {
	s.update()
	for _, e := range s.live {
		if e.object.GetDeletionTimestamp() != nil || e.fields[podReady] == "false" {
			underWay = e.key.String()
		}
	}
	return s.moved, underWay
}

// awaitsCollector reports whether an object is still there whose owners have all gone.
func (s *state) awaitsCollector() bool {
	changes := s.history()
	for _, e := range s.live {
		if ownersGone(e.object.GetOwnerReferences(), changes) && e.object.GetDeletionTimestamp() == nil {
			return true
		}
	}
	return false
}

func ownersGone(owners []metav1.OwnerReference, changes []oracle.Change) bool {
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool {
		return !slices.ContainsFunc(changes, func(c oracle.Change) bool { return c.Gone && c.UID == string(owner.UID) })
	})
}

// last returns the newest change of the object with a key. If there never was one, it is gone.
func (s *state) last(key oracle.Key) oracle.Change {
	for _, c := range slices.Backward(s.history()) {
		if c.Key == key {
			return c
		}
	}
	return oracle.Change{Key: key, Gone: true}
}
