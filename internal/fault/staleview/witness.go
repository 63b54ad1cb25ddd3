package staleview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/check/trace"
	"github.com/assay/assay/internal/cluster/kube"
)

// clusterCA is the ConfigMap that Kubernetes puts into every namespace.
const clusterCA = "kube-root-ca.crt"

// Scope finds a database's objects, without knowing its operator. The namespace holds one database,
// so they are everything in it that is lasting and is not an earlier namesake's.
type Scope struct {
	Client    client.WithWatch
	Namespace string
	// Resource is the custom resource's.
	Resource string
	// Trace shows which other resources the operator uses, and which pods it made itself.
	Trace trace.Trace
	// OldUID is the namesake's.
	OldUID string
	// Kind, if given, is the custom resource's in the version to read. Another may need a webhook that is down.
	Kind schema.GroupVersionKind
	// Operator is what belongs to an operator that shares the namespace.
	Operator Belongings
}

func (s Scope) resources() []string {
	others := slices.DeleteFunc(Lasting(s.Trace, s.Namespace), func(resource string) bool { return resource == s.Resource })
	return append([]string{s.Resource}, others...)
}

func (s Scope) list(ctx context.Context, resource string) ([]unstructured.Unstructured, error) {
	list, err := EmptyList(s.Client, resource, s.Kind)
	if err != nil {
		return nil, err
	}
	err = s.Client.List(ctx, list, client.InNamespace(s.Namespace))
	return list.Items, err
}

// leaving reports whether an object is being deleted, or will be because its owner was.
func (s Scope) leaving(o *unstructured.Unstructured) bool {
	for _, owner := range o.GetOwnerReferences() {
		if string(owner.UID) == s.OldUID {
			return true
		}
	}
	return o.GetDeletionTimestamp() != nil
}

func (s Scope) includes(resource string, o *unstructured.Unstructured) bool {
	if s.leaving(o) || s.Operator.Has(o) || slices.Contains(slices.Collect(maps.Values(o.GetLabels())), s.OldUID) {
		return false
	}
	switch resource {
	case "configmaps":
		return o.GetName() != clusterCA
	case "pods":
		// Neither a task's pod nor the harness's probe.
		phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
		_, made := s.Trace.First(func(e trace.Entry) bool {
			_, ok := e.Object(string(o.GetUID()))
			return ok && e.Wrote()
		})
		return Serves(o) && phase != string(corev1.PodSucceeded) && (made || len(o.GetOwnerReferences()) > 0)
	}
	return true
}

// Cleared returns an error that names an object of the old database that has yet to go, if any has.
// The doomed must go whether or not anything marks them as its own.
func (s Scope) Cleared(ctx context.Context, doomed []types.UID) error {
	for _, resource := range s.resources() {
		objects, err := s.list(ctx, resource)
		if err != nil {
			return err
		}
		for _, o := range objects {
			if s.leaving(&o) || slices.Contains(doomed, o.GetUID()) {
				return fmt.Errorf("%s/%s is still there", resource, o.GetName())
			}
		}
	}
	return nil
}

// Witness follows a database's objects on the harness's own connection, apart from the proxy.
type Witness struct {
	// Objects are as they were when it began.
	Objects []check.ObjectState

	scope Scope
	key   []byte
	stop  context.CancelFunc
	moved chan struct{}

	mu      sync.Mutex
	latest  map[string]check.ObjectChange
	changes []check.ObjectChange
	broken  error
}

// Watch starts a witness, which runs until Finish or the end of ctx.
func (s Scope) Watch(ctx context.Context) (*Witness, error) {
	ctx, stop := context.WithCancel(ctx)
	w := &Witness{scope: s, key: []byte(rand.Text()), stop: stop, moved: make(chan struct{}, 1), latest: map[string]check.ObjectChange{}}
	for _, resource := range s.resources() {
		if err := w.follow(ctx, resource); err != nil {
			stop()
			return nil, fmt.Errorf("watch %s: %w", resource, err)
		}
	}
	return w, nil
}

func (w *Witness) follow(ctx context.Context, resource string) error {
	list, err := EmptyList(w.scope.Client, resource, w.scope.Kind)
	if err != nil {
		return err
	}
	feed, err := kube.Follow[*unstructured.Unstructured](ctx, w.scope.Client, list, client.InNamespace(w.scope.Namespace))
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, o := range feed.Initial {
		if w.scope.includes(resource, o) {
			state := stateOf(resource, o, w.key)
			w.Objects, w.latest[state.UID] = append(w.Objects, state), check.ObjectChange{ObjectState: state}
		}
	}
	go func() {
		for change := range feed.Changes {
			w.saw(check.ObjectChange{Gone: change.Deleted, ObjectState: stateOf(resource, change.Object, w.key)})
		}
		w.update(func() { w.broken = fmt.Errorf("the watch of %s ended: %w", resource, feed.Err()) })
	}()
	return nil
}

func (w *Witness) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	select {
	case w.moved <- struct{}{}:
	default:
	}
}

func (w *Witness) saw(change check.ObjectChange) {
	change.Time = time.Now().UTC()
	w.update(func() {
		if _, ours := w.latest[change.UID]; ours {
			w.latest[change.UID] = change
			w.changes = append(w.changes, change)
		}
	})
}

// Changes returns what was seen so far.
func (w *Witness) Changes() []check.ObjectChange {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.changes)
}

// Finish reads every object once more, waits until the watches have come that far, and stops. An
// error means that Changes may have a gap.
func (w *Witness) Finish(ctx context.Context) error {
	defer w.stop()
	final, err := w.read(ctx)
	if err != nil {
		return err
	}
	for {
		unseen, broken := w.unseen(final)
		if len(unseen) == 0 && broken == nil {
			return nil
		}
		if err := errors.Join(broken, context.Cause(ctx)); err != nil {
			for _, change := range unseen {
				w.saw(change)
			}
			return err
		}
		select {
		case <-w.moved:
		case <-ctx.Done():
		}
	}
}

func (w *Witness) read(ctx context.Context) ([]check.ObjectChange, error) {
	present := map[string]check.ObjectState{}
	for _, resource := range w.scope.resources() {
		objects, err := w.scope.list(ctx, resource)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			present[string(o.GetUID())] = stateOf(resource, &o, w.key)
		}
	}
	var final []check.ObjectChange
	for _, first := range w.Objects {
		if state, ok := present[first.UID]; ok {
			final = append(final, check.ObjectChange{ObjectState: state})
		} else {
			final = append(final, check.ObjectChange{ObjectState: first, Gone: true})
		}
	}
	return final, nil
}

func (w *Witness) unseen(final []check.ObjectChange) ([]check.ObjectChange, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(final), func(f check.ObjectChange) bool {
		seen := w.latest[f.UID]
		order, err := resourceversion.CompareResourceVersion(seen.Version, f.Version)
		return seen.Gone || !f.Gone && err == nil && order >= 0
	}), w.broken
}
