package kube

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errBroken = errors.New("the apiserver ended or refused the watch")

// Change is one version of an object. Deleted marks its last.
type Change[T client.Object] struct {
	Object  T
	Deleted bool
}

// Feed is a list and the changes after it.
type Feed[T client.Object] struct {
	Initial []T
	// Changes is closed when the feed ends, and Err then says why.
	Changes <-chan Change[T]
	err     error
}

// Err may be called once Changes is closed.
func (f *Feed[T]) Err() error { return f.err }

// FollowEvery lists the objects of list's kind and follows them until ctx ends. Unlike an informer it never
// skips a version: when the apiserver no longer has those that it would resume from, it ends with an error.
func FollowEvery[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) (*Feed[T], error) {
	return follow[T](ctx, c, list, true, opts)
}

// FollowLive is FollowEvery for a caller that must see each change as it happens. Its feed ends when the
// watch breaks, since a resumed watch would bring the missed changes late.
func FollowLive[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) (*Feed[T], error) {
	return follow[T](ctx, c, list, false, opts)
}

func follow[T client.Object](ctx context.Context, c client.WithWatch, list client.ObjectList, resume bool, opts []client.ListOption) (_ *Feed[T], err error) {
	if err := c.List(ctx, list, opts...); err != nil {
		return nil, err
	}
	changes := make(chan Change[T])
	feed := &Feed[T]{Changes: changes}
	if err := meta.EachListItem(list, func(o runtime.Object) error {
		typed, ok := o.(T)
		if !ok {
			return errors.New("the list holds another type of object")
		}
		feed.Initial = append(feed.Initial, typed)
		return nil
	}); err != nil {
		return nil, err
	}
	open := func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
		watcher, err := c.Watch(ctx, list, append(slices.Clone(opts), &client.ListOptions{Raw: &raw})...)
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			// The retrying watcher gives up only if this comes as an event. Otherwise it asks for ever, and in silence.
			expired := watch.NewFakeWithChanSize(1, false)
			expired.Error(&apierrors.NewResourceExpired(err.Error()).ErrStatus)
			return expired, nil
		}
		return watcher, err
	}
	var watcher watch.Interface
	if resume {
		// It would log each watch that ends while it is being opened, into the log of a program that embeds us.
		watcher, err = watchtools.NewRetryWatcherWithContext(logr.NewContext(ctx, logr.Discard()), list.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: open})
	} else {
		watcher, err = open(ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	}
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(changes)
		defer watcher.Stop()
		feed.err = relay(ctx, watcher, changes)
	}()
	return feed, nil
}

func relay[T client.Object](ctx context.Context, from watch.Interface, to chan<- Change[T]) error {
	for event := range from.ResultChan() {
		object, ok := event.Object.(T)
		if !ok || event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		select {
		case to <- Change[T]{Object: object, Deleted: event.Type == watch.Deleted}:
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errBroken
}

// Each gives visit the initial objects and then every change, and returns why the feed ended.
func (f *Feed[T]) Each(visit func(Change[T])) error {
	for _, o := range f.Initial {
		visit(Change[T]{Object: o})
	}
	for change := range f.Changes {
		visit(change)
	}
	return f.err
}

// Until shows each further change to done until it returns true.
func (f *Feed[T]) Until(ctx context.Context, done func(Change[T]) bool) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case change, ok := <-f.Changes:
			if !ok {
				return cmp.Or(f.err, errBroken)
			}
			if done(change) {
				return nil
			}
		}
	}
}

// Named selects one object.
func Named(namespace, name string) []client.ListOption {
	return []client.ListOption{client.InNamespace(namespace), client.MatchingFields{"metadata.name": name}}
}

// ListOf returns an empty list of an object's kind.
func ListOf(o *unstructured.Unstructured) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(o.GetAPIVersion())
	list.SetKind(o.GetKind() + "List")
	return list
}
