package fault

import (
	"context"
	"fmt"
	"testing"

	mesh "github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/internal/cluster/kube"
)

// scriptedMesh stands in for Chaos Mesh. It admits objects by the API package's own webhook code, and
// moves their status as the controllers do. Whether anything happens to a pod is up to the test.
type scriptedMesh struct {
	t *testing.T
	// inject and recover are the daemon's work. An error leaves the records where they were.
	inject, recover func() error
	store           client.WithWatch
	admitted        []mesh.InnerObject
}

func nothing() error { return nil }

func newScriptedMesh(t *testing.T) *scriptedMesh {
	scheme := runtime.NewScheme()
	require.NoError(t, mesh.AddToScheme(scheme))
	return &scriptedMesh{t: t, inject: nothing, recover: nothing, store: fake.NewClientBuilder().WithScheme(scheme).Build()}
}

func isChaos(o client.Object) bool {
	return o.GetObjectKind().GroupVersionKind().Group == mesh.SchemeGroupVersion.Group
}

// before returns a connection on which chaos objects go to the script, and all else to conn.
func (m *scriptedMesh) before(conn *kube.Conn) *kube.Conn {
	routed := *conn
	routed.WithWatch = interceptor.NewClient(conn.WithWatch, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, opts ...client.GetOption) error {
			if isChaos(o) {
				c = m.store
			}
			return c.Get(ctx, key, o, opts...)
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			if !isChaos(o) {
				return c.Create(ctx, o, opts...)
			}
			return m.create(ctx, o.(*unstructured.Unstructured), len(new(client.CreateOptions).ApplyOptions(opts).DryRun) > 0)
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
			if !isChaos(o) {
				return c.Patch(ctx, o, patch, opts...)
			}
			return m.reconcile(ctx, o, m.store.Patch(ctx, o, patch, opts...))
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			if !isChaos(o) {
				return c.Delete(ctx, o, opts...)
			}
			return m.reconcile(ctx, o, m.store.Delete(ctx, o, opts...))
		},
	})
	return &routed
}

func spawn(o client.Object) mesh.InnerObject {
	return mesh.AllKinds()[o.GetObjectKind().GroupVersionKind().Kind].SpawnObject().(mesh.InnerObject)
}

func (m *scriptedMesh) create(ctx context.Context, sent *unstructured.Unstructured, dryRun bool) (err error) {
	o := spawn(sent)
	require.NoError(m.t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(sent.Object, o, true))
	require.NoError(m.t, o.Default(ctx, o))
	if _, err := o.ValidateCreate(ctx, o); err != nil {
		return err
	}
	o.SetUID(types.UID("uid-" + o.GetName()))
	if sent.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(o); err != nil || dryRun {
		return err
	}
	m.admitted = append(m.admitted, o.DeepCopyObject().(mesh.InnerObject))
	o.SetFinalizers([]string{"chaos-mesh/records"})
	for _, id := range selected(o) {
		experiment := &o.GetStatus().Experiment
		experiment.Records = append(experiment.Records, &mesh.Record{Id: id, Phase: mesh.NotInjected})
	}
	return m.reconcile(ctx, sent, m.store.Create(ctx, o))
}

func selected(o mesh.InnerObject) (ids []string) {
	for _, spec := range o.(mesh.InnerObjectWithSelector).GetSelectorSpecs() {
		pods, suffix := &mesh.PodSelector{}, ""
		switch spec := spec.(type) {
		case *mesh.PodSelector:
			pods = spec
		case *mesh.ContainerSelector:
			pods, suffix = &spec.PodSelector, "/"+spec.ContainerNames[0]
		}
		for namespace, names := range pods.Selector.Pods {
			for _, name := range names {
				ids = append(ids, fmt.Sprint(namespace, "/", name, suffix))
			}
		}
	}
	return ids
}

// reconcile follows a write that succeeded, and otherwise returns its error.
func (m *scriptedMesh) reconcile(ctx context.Context, written client.Object, err error) error {
	if err != nil {
		return err
	}
	o := spawn(written)
	require.NoError(m.t, m.store.Get(ctx, client.ObjectKeyFromObject(written), o))
	experiment := &o.GetStatus().Experiment
	desired, phase, operation, work := mesh.RunningPhase, mesh.Injected, mesh.Apply, m.inject
	if o.IsDeleted() || o.IsPaused() && !o.IsOneShot() {
		desired, phase, operation, work = mesh.StoppedPhase, mesh.NotInjected, mesh.Recover, m.recover
	}
	experiment.DesiredPhase = desired
	if experiment.Records[0].Phase != phase {
		failure := work()
		for _, r := range experiment.Records {
			switch {
			case failure != nil:
				r.Events = append(r.Events, mesh.RecordEvent{Type: mesh.TypeFailed, Operation: operation, Message: failure.Error()})
			case phase == mesh.Injected:
				r.Phase, r.InjectedCount = phase, r.InjectedCount+1
			default:
				r.Phase, r.RecoveredCount = phase, r.RecoveredCount+1
			}
		}
	}
	if o.IsDeleted() && experiment.Records[0].Phase == mesh.NotInjected {
		o.SetFinalizers(nil)
	}
	return m.store.Update(ctx, o)
}

// left counts the objects that still exist.
func (m *scriptedMesh) left() int {
	var kills mesh.PodChaosList
	var partitions mesh.NetworkChaosList
	require.NoError(m.t, m.store.List(context.Background(), &kills))
	require.NoError(m.t, m.store.List(context.Background(), &partitions))
	return len(kills.Items) + len(partitions.Items)
}
