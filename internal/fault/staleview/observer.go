package staleview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
)

// Event is one version of an object.
type Event struct {
	kube.Change[*unstructured.Unstructured]
	Resource string
	Time     time.Time
	// Initial says that the object was there when its resource was first followed.
	Initial bool
}

// Observer follows resources in a namespace on the harness's own connection, which no fault reaches.
// Its methods are for one goroutine.
type Observer struct {
	// Kinds are those to read in a given version. The preferred one may need a webhook that is down.
	Kinds []schema.GroupVersionKind

	client    client.WithWatch
	namespace string
	life      context.Context
	followed  []string

	mu      sync.Mutex
	latest  map[types.UID]Event
	pending []Event
	broken  error
}

// Observe returns an observer that runs until stop is called. It outlives ctx, so that an interrupted
// run can still complete its record.
func Observe(ctx context.Context, c client.WithWatch, namespace string) (o *Observer, stop func()) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	return &Observer{client: c, namespace: namespace, life: life, latest: map[types.UID]Event{}}, stop
}

// Follow adds the resources that are not followed yet. When it returns, Drain has their initial objects.
func (o *Observer) Follow(resources ...string) error {
	for _, resource := range resources {
		if slices.Contains(o.followed, resource) {
			continue
		}
		list, err := emptyList(o.client, resource, o.Kinds...)
		if err != nil {
			return err
		}
		feed, err := kube.FollowEvery[*unstructured.Unstructured](o.life, o.client, list, client.InNamespace(o.namespace))
		if err != nil {
			return fmt.Errorf("watching %s: %w", resource, err)
		}
		o.followed = append(o.followed, resource)
		for _, object := range feed.Initial {
			e := Event{Resource: resource, Initial: true}
			e.Object = object
			o.add(e)
		}
		go func() {
			for change := range feed.Changes {
				o.add(Event{Change: change, Resource: resource})
			}
			o.mu.Lock()
			defer o.mu.Unlock()
			o.broken = fmt.Errorf("the harness's watch of %s ended: %w", resource, feed.Err())
		}()
	}
	return nil
}

// KindOf returns the kind as which a resource is read.
func (o *Observer) KindOf(resource string) (schema.GroupVersionKind, error) {
	return kindOf(o.client, resource, o.Kinds...)
}

func (o *Observer) add(e Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	e.Time = time.Now()
	o.latest[e.Object.GetUID()], o.pending = e, append(o.pending, e)
}

// Drain returns the events since the last call, in the order in which they came. Only those of one
// resource are sure to be in the order of their versions.
func (o *Observer) Drain() (events []Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	events, o.pending = o.pending, nil
	return events
}

// Sync waits until the watches have delivered all that a consistent read shows, and returns a version
// that is at or above every change so far. An error means that the events may have a gap; missed is
// then what the read showed and the watches did not.
func (o *Observer) Sync(ctx context.Context) (version uint64, missed []Event, err error) {
	listed, listedAt := map[types.UID]Event{}, map[string]uint64{}
	for _, resource := range o.followed {
		list, err := listResource(ctx, o.client, o.namespace, resource, o.Kinds...)
		if err != nil {
			return 0, nil, err
		}
		listedAt[resource] = versionOf(list)
		version = max(version, listedAt[resource])
		for _, object := range list.Items {
			e := Event{Resource: resource, Time: time.Now()}
			e.Object = &object
			listed[object.GetUID()] = e
		}
	}
	ctx, cancel := wait.Limit(ctx, shortWait)
	defer cancel()
	err = wait.Poll(ctx, "the harness's own watches", 200*time.Millisecond, func(context.Context) error {
		o.mu.Lock()
		defer o.mu.Unlock()
		if missed = o.undelivered(listed, listedAt); len(missed) > 0 && o.broken == nil {
			return fmt.Errorf("a change of %s/%s has not come", missed[0].Resource, missed[0].Object.GetName())
		}
		return wait.Final(o.broken)
	})
	return version, missed, err
}

func (o *Observer) undelivered(listed map[types.UID]Event, listedAt map[string]uint64) []Event {
	missed := slices.DeleteFunc(slices.Collect(maps.Values(listed)), func(e Event) bool {
		seen, ok := o.latest[e.Object.GetUID()]
		return ok && versionOf(seen.Object) >= max(versionOf(e.Object), 1)
	})
	for uid, e := range o.latest {
		// An object that is newer than the list is missing from it without being gone.
		if _, exists := listed[uid]; !exists && !e.Deleted && versionOf(e.Object) <= listedAt[e.Resource] {
			e.Deleted, e.Initial, e.Time = true, false, time.Now()
			missed = append(missed, e)
		}
	}
	return missed
}

// versionOf is 0 for a resourceVersion that is no number, with which Sync can prove nothing.
func versionOf(o interface{ GetResourceVersion() string }) uint64 {
	version, _ := strconv.ParseUint(o.GetResourceVersion(), 10, 64)
	return version
}
