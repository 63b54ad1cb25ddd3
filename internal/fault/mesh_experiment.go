package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"

	mesh "github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/wait"
)

// meshPatience bounds each wait for Chaos Mesh. A release has three of them within actionLimit.
const meshPatience = actionLimit / 3

// experiment is the life of one chaos object. It is sent unstructured, since the scheme is shared.
type experiment struct {
	config Config
	chaosObject
	// sent is nil until the object may exist.
	sent     *unstructured.Unstructured
	injected bool
}

func toUnstructured(o mesh.InnerObject) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields}, err
}

func (e *experiment) String() string { return e.sent.GetKind() + " " + e.sent.GetName() }

func (e *experiment) await(ctx context.Context, what string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, min(meshPatience, e.config.Deadline))
	defer cancel()
	return wait.Poll(ctx, what, pollInterval, try)
}

// start creates the object, and waits until Chaos Mesh says that it is injected.
func (e *experiment) start(ctx context.Context) (seen string, err error) {
	if e.sent, err = toUnstructured(e.InnerObject); err != nil {
		return "", err
	}
	if err := e.config.Conn.Create(ctx, e.sent); err != nil {
		return "", fmt.Errorf("create %s: %w", e, err)
	}
	if err := e.await(ctx, "Chaos Mesh to inject "+e.String(), e.holds); err != nil {
		return "", err
	}
	e.injected = true
	return fmt.Sprintf("Chaos Mesh reports %s (%s), with a duration of %s, injected into %v", e, e.sent.GetUID(), e.config.Deadline, e.ids), nil
}

func (e *experiment) read(ctx context.Context) (*unstructured.Unstructured, error) {
	now := &unstructured.Unstructured{}
	now.SetGroupVersionKind(e.sent.GroupVersionKind())
	return now, e.config.Conn.Get(ctx, client.ObjectKeyFromObject(e.sent), now)
}

func (e *experiment) judge(ctx context.Context, by func(*mesh.ChaosStatus, []string) error) error {
	now, err := e.read(ctx)
	switch {
	case apierrors.IsNotFound(err), err == nil && (now.GetUID() != e.sent.GetUID() || now.GetDeletionTimestamp() != nil):
		return wait.Final(fmt.Errorf("%s was deleted by someone else", e))
	case err != nil:
		return err
	}
	var shared struct {
		Status mesh.ChaosStatus `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(now.Object, &shared); err != nil {
		return wait.Final(fmt.Errorf("read %s: %w", e, err))
	}
	if err := by(&shared.Status, e.ids); err != nil {
		return fmt.Errorf("%s: %w", e, err)
	}
	return nil
}

func (e *experiment) holds(ctx context.Context) error { return e.judge(ctx, allInjected) }

// end has Chaos Mesh recover the fault, and removes the object whatever came of that: Chaos Mesh
// keeps trying one that has failed, and could strike much later.
func (e *experiment) end(ctx context.Context) (string, error) {
	switch {
	case e.sent == nil:
		return "", nil
	case !e.injected:
		return "", e.remove(ctx)
	case e.IsOneShot():
		// A kill ignores its duration and any pause, and stays injected until it is deleted.
		return fmt.Sprintf("Chaos Mesh let %s go, which its finalizer allows only after recovery", e), e.remove(ctx)
	}
	err := e.pause(ctx)
	return fmt.Sprintf("Chaos Mesh reports %s recovered, and let it go", e), errors.Join(err, e.remove(ctx))
}

// pause ends the fault while its status can still be read.
func (e *experiment) pause(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:"true"}}}`, e.sent.GetUID(), mesh.PauseAnnotationKey)
	if err := e.config.Conn.Patch(ctx, e.sent.DeepCopy(), client.RawPatch(types.MergePatchType, patch)); err != nil {
		return fmt.Errorf("pause %s: %w", e, err)
	}
	return e.await(ctx, "Chaos Mesh to recover "+e.String(), func(ctx context.Context) error { return e.judge(ctx, allRecovered) })
}

func (e *experiment) remove(ctx context.Context) error {
	var options []client.DeleteOption
	if uid := e.sent.GetUID(); uid != "" {
		options = append(options, client.Preconditions{UID: &uid})
	}
	if err := e.config.Conn.Delete(ctx, e.sent.DeepCopy(), options...); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", e, err)
	}
	return e.await(ctx, e.String()+" to go", func(ctx context.Context) error {
		now, err := e.read(ctx)
		if err == nil {
			return fmt.Errorf("the finalizers %v hold it", now.GetFinalizers())
		}
		return client.IgnoreNotFound(err)
	})
}

// Only the records of a status are judged. Its conditions follow them a round later, and AllRecovered
// is true before the first injection too.

// allInjected returns nil when exactly the intended targets were injected once, and still are.
func allInjected(status *mesh.ChaosStatus, ids []string) error {
	if status.Experiment.DesiredPhase == mesh.StoppedPhase {
		return wait.Final(errors.New("it was stopped, or its duration has passed"))
	}
	return eachRecord(status, ids, func(r *mesh.Record) error {
		switch {
		case r.RecoveredCount > 0:
			return wait.Final(fmt.Errorf("%s has been recovered in between", r.Id))
		case r.Phase != mesh.Injected || r.InjectedCount != 1:
			return unsettled(r)
		}
		return nil
	})
}

// allRecovered returns nil when exactly the intended targets were injected once and then recovered.
func allRecovered(status *mesh.ChaosStatus, ids []string) error {
	return eachRecord(status, ids, func(r *mesh.Record) error {
		if r.Phase != mesh.NotInjected || r.InjectedCount != 1 || r.RecoveredCount != 1 {
			return unsettled(r)
		}
		return nil
	})
}

func eachRecord(status *mesh.ChaosStatus, ids []string, judge func(*mesh.Record) error) error {
	var selected []string
	var errs []error
	for _, r := range status.Experiment.Records {
		switch {
		case r == nil:
			continue
		case r.InjectedCount > 1:
			return wait.Final(fmt.Errorf("%s was injected %d times", r.Id, r.InjectedCount))
		}
		selected, errs = append(selected, r.Id), append(errs, judge(r))
	}
	slices.Sort(selected)
	switch {
	case len(selected) == 0:
		return errors.New("no target is selected; its controller may be down, or confined to another namespace")
	case !slices.Equal(selected, slices.Sorted(slices.Values(ids))):
		// Chaos Mesh selects once, and skips a pod that it does not find.
		return wait.Final(fmt.Errorf("it selected %v in place of %v", selected, ids))
	}
	return errors.Join(errs...)
}

func unsettled(r *mesh.Record) error {
	state := fmt.Sprintf("%s is %q after %d injections and %d recoveries", r.Id, r.Phase, r.InjectedCount, r.RecoveredCount)
	if n := len(r.Events); n > 0 && r.Events[n-1].Type == mesh.TypeFailed {
		return fmt.Errorf("%s; %s failed: %s", state, r.Events[n-1].Operation, r.Events[n-1].Message)
	}
	return errors.New(state)
}
