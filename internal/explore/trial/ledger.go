package trial

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/fault/staleview"
	"github.com/assay/assay/scenarios"
)

// ledger follows all that lasts in a namespace on the harness's own connection, which no fault reaches.
type ledger struct {
	client    client.WithWatch
	namespace string
	key       []byte
	// targets are the resources that the workload writes. Their status is the operator's word, and is compared too.
	targets []string
	kinds   []schema.GroupVersionKind
	// followed is used only by the trial's goroutine.
	followed []string

	mu       sync.Mutex
	live     map[types.UID]entry
	versions map[types.UID]uint64
	changes  []oracle.Change
	operator staleview.Belongings
	// moved is when a field that is compared last changed.
	moved  time.Time
	broken error
}

type entry struct {
	key    oracle.Key
	object *unstructured.Unstructured
	fields map[string]string
}

// follow adds the resources that are not followed yet, until ctx ends.
func (l *ledger) follow(ctx context.Context, resources []string) error {
	for _, resource := range resources {
		if slices.Contains(l.followed, resource) {
			continue
		}
		list, err := staleview.EmptyList(l.client, resource, l.kinds...)
		if err != nil {
			return err
		}
		feed, err := kube.Follow[*unstructured.Unstructured](ctx, l.client, list, client.InNamespace(l.namespace))
		if err != nil {
			return fmt.Errorf("watching %s: %w", resource, err)
		}
		l.followed = append(l.followed, resource)
		go func() {
			err := feed.Each(func(c kube.Change[*unstructured.Unstructured]) { l.saw(resource, c) })
			l.mu.Lock()
			defer l.mu.Unlock()
			l.broken = fmt.Errorf("the harness's watch of %s ended: %w", resource, err)
		}()
	}
	return nil
}

// counts leaves out the pods of tasks, and what is the harness's or the operator's own.
func (l *ledger) counts(resource string, o *unstructured.Unstructured) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.operator.Note(resource, o) && (o.GetKind() != "Pod" || staleview.Serves(o))
}

var ordinal = regexp.MustCompile(`^\d{1,3}$`)

func keyOf(resource string, o *unstructured.Unstructured) oracle.Key {
	// A StatefulSet's pods have a generateName too, but their names are the same in each run.
	if prefix := o.GetGenerateName(); prefix != "" && !ordinal.MatchString(strings.TrimPrefix(o.GetName(), prefix)) {
		return oracle.Key{Resource: resource, Name: oracle.Generated}
	}
	return oracle.Key{Resource: resource, Name: o.GetName()}
}

func (l *ledger) saw(resource string, c kube.Change[*unstructured.Unstructured]) {
	o := c.Object
	if !l.counts(resource, o) {
		return
	}
	e := entry{keyOf(resource, o), o, flattener{l.key, strings.NewReplacer()}.fields(o, false)}
	change := oracle.Change{
		Key: e.key, UID: string(o.GetUID()), Version: oracle.Version(o.GetResourceVersion()), Generation: o.GetGeneration(),
		Time: time.Now().UTC(), Deleting: o.GetDeletionTimestamp() != nil, Gone: c.Deleted,
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.Deleted || !maps.Equal(l.live[o.GetUID()].fields, e.fields) {
		l.moved = time.Now()
	}
	l.changes, l.versions[o.GetUID()], l.live[o.GetUID()] = append(l.changes, change), change.Version, e
	if c.Deleted {
		delete(l.live, o.GetUID())
	}
}

// catchUp waits until the watches have shown all that a consistent read does, and returns a version
// that is above every change so far.
func (l *ledger) catchUp(ctx context.Context) (version uint64, err error) {
	if err := l.failure(); err != nil {
		return 0, err
	}
	listed, at := map[types.UID]uint64{}, map[string]uint64{}
	for _, resource := range l.followed {
		list, err := staleview.EmptyList(l.client, resource, l.kinds...)
		if err == nil {
			err = l.client.List(ctx, list, client.InNamespace(l.namespace))
		}
		if err != nil {
			return 0, err
		}
		at[resource] = oracle.Version(list.GetResourceVersion())
		version = max(version, at[resource])
		for _, o := range list.Items {
			if l.counts(resource, &o) {
				listed[o.GetUID()] = oracle.Version(o.GetResourceVersion())
			}
		}
	}
	return version, unblamed(scenarios.Await(ctx, "the harness's own watches", patience, func(context.Context) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for uid, version := range listed {
			if l.versions[uid] < version {
				return fmt.Errorf("version %d has not come", version)
			}
		}
		for uid, e := range l.live {
			if listed[uid] == 0 && l.versions[uid] <= at[e.key.Resource] {
				return fmt.Errorf("the deletion of %s has not come", e.key)
			}
		}
		return l.broken
	}))
}

// objects returns the present state.
func (l *ledger) objects() (objects []oracle.Object) {
	l.mu.Lock()
	defer l.mu.Unlock()
	names := []string{l.namespace, "NAMESPACE"}
	for uid, e := range l.live {
		names = append(names, string(uid), e.key.String())
	}
	f := flattener{l.key, strings.NewReplacer(names...)}
	for uid, e := range l.live {
		objects = append(objects, oracle.Object{Key: e.key, UID: string(uid), Fields: f.fields(e.object, slices.Contains(l.targets, e.key.Resource))})
	}
	slices.SortFunc(objects, func(a, b oracle.Object) int { return cmp.Compare(a.String()+a.UID, b.String()+b.UID) })
	return objects
}

// history returns the changes so far, by version.
func (l *ledger) history() []oracle.Change {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(l.changes), func(a, b oracle.Change) int { return cmp.Compare(a.Version, b.Version) })
}

func (l *ledger) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.broken
}

func (l *ledger) locks() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.operator.Locks)
}

// stillness returns since when nothing has changed, and names an object that is on its way, if any is.
func (l *ledger) stillness() (since time.Time, underWay string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.live {
		if e.object.GetDeletionTimestamp() != nil || e.fields[podReady] == "false" {
			underWay = e.key.String()
		}
	}
	return l.moved, underWay
}

// last returns the newest change of the object with a key. If there never was one, it is gone.
func (l *ledger) last(key oracle.Key) oracle.Change {
	for _, c := range slices.Backward(l.history()) {
		if c.Key == key {
			return c
		}
	}
	return oracle.Change{Key: key, Gone: true}
}
