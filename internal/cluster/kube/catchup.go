package kube

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// relistFor is how long a new list or watch may fail. An apiserver that has just started refuses everyone for a moment.
	relistFor = time.Minute
	// lasting is longer than a refused watch takes to end.
	lasting = 2 * time.Second
)

// Follow is for a caller that needs only the latest state. Where FollowEvery would end, it lists again and gives the
// differences as changes. That happens after an apiserver's restart or a change of a CRD, and to Events, which
// have no bookmarks, whenever the apiserver ends a quiet watch.
func Follow[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) (*Feed[T], error) {
	return FollowNoting[T](ctx, c, list, func(error) {}, opts...)
}

// FollowNoting is Follow that tells missed of each time in which versions, or whole objects, may have passed unseen.
func FollowNoting[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, missed func(error), opts ...client.ListOption) (*Feed[T], error) {
	open := func() (*Feed[T], error) {
		// The objects of a feed live in its list.
		fresh, _ := list.DeepCopyObject().(client.ObjectList)
		return FollowEvery[T](ctx, c, fresh, opts...)
	}
	from, err := open()
	if err != nil {
		return nil, err
	}
	changes := make(chan Change[T])
	feed, to := &Feed[T]{Initial: from.Initial, Changes: changes}, &tracker[T]{out: changes, known: map[types.UID]version[T]{}}
	for _, o := range from.Initial {
		to.known[o.GetUID()] = version[T]{o, o.GetResourceVersion()}
	}
	go func() {
		defer close(changes)
		// worked is when a feed last ended that had lasted. A server may allow each list, and refuse each watch.
		for worked := time.Now(); ; {
			began, pause := time.Now(), time.Second
			for change := range from.Changes {
				to.send(ctx, change)
			}
			broke := from.Err()
			if time.Since(began) > lasting {
				worked, pause = time.Now(), 0
			}
			if from, feed.err = reopen(ctx, open, broke, pause, worked.Add(relistFor)); feed.err != nil {
				return
			}
			missed(fmt.Errorf("it could not be resumed, and began anew at %s: %w", time.Now().UTC().Format(time.TimeOnly), broke))
			to.catchUp(ctx, from.Initial)
		}
	}()
	return feed, nil
}

// reopen returns the last error, at first that of the feed before, once the deadline has passed.
func reopen[T client.Object](ctx context.Context, open func() (*Feed[T], error), err error, pause time.Duration, deadline time.Time) (feed *Feed[T], _ error) {
	for ; time.Now().Before(deadline); pause = time.Second {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if feed, err = open(); err == nil {
			break
		}
	}
	return feed, err
}

// version has its own copy of the number, since the object is the receiver's once it is sent.
type version[T client.Object] struct {
	object T
	number string
}

// tracker remembers what it has sent.
type tracker[T client.Object] struct {
	out   chan<- Change[T]
	known map[types.UID]version[T]
}

func (t *tracker[T]) send(ctx context.Context, change Change[T]) {
	if o := change.Object; change.Deleted {
		delete(t.known, o.GetUID())
	} else {
		t.known[o.GetUID()] = version[T]{o, o.GetResourceVersion()}
	}
	select {
	case t.out <- change:
	case <-ctx.Done():
	}
}

// catchUp sends a deletion before the object that has taken its name, and otherwise last. The true order is not known,
// and this one does not make it seem that something was removed before its successor was there.
func (t *tracker[T]) catchUp(ctx context.Context, listed []T) {
	gone := map[client.ObjectKey]T{}
	for _, last := range t.known {
		gone[client.ObjectKeyFromObject(last.object)] = last.object
	}
	for _, o := range listed {
		key := client.ObjectKeyFromObject(o)
		if namesake, ok := gone[key]; ok && namesake.GetUID() != o.GetUID() {
			t.send(ctx, Change[T]{Object: namesake, Deleted: true})
		}
		if delete(gone, key); t.known[o.GetUID()].number != o.GetResourceVersion() {
			t.send(ctx, Change[T]{Object: o})
		}
	}
	for _, o := range gone {
		t.send(ctx, Change[T]{Object: o, Deleted: true})
	}
}

// Background follows the objects of a namespace as Each does, and returns once they are listed. It tells missed
// of each gap, and of the end.
func Background[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, namespace string, visit func(Change[T]), missed func(error)) error {
	feed, err := FollowNoting[T](ctx, c, list, missed, client.InNamespace(namespace))
	if err == nil {
		go func() { missed(feed.Each(visit)) }()
	}
	return err
}

// Until follows objects until done accepts those that exist, by name.
func Until[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, done func(map[string]T) bool, opts ...client.ListOption) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	feed, err := Follow[T](ctx, c, list, opts...)
	if err != nil {
		return err
	}
	present := map[string]T{}
	for _, o := range feed.Initial {
		present[o.GetName()] = o
	}
	if done(present) {
		return nil
	}
	return feed.Until(ctx, func(change Change[T]) bool {
		if present[change.Object.GetName()] = change.Object; change.Deleted {
			delete(present, change.Object.GetName())
		}
		return done(present)
	})
}

// None is for Until, to wait until all the objects are gone.
func None[T any](present map[string]T) bool { return len(present) == 0 }
