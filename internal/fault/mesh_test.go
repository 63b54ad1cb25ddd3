package fault

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	mesh "github.com/chaos-mesh/chaos-mesh/api/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/wait"
)

func TestChaosObjectsPassTheirOwnValidation(t *testing.T) {
	c, config := newChain(), Config{Deadline: 3 * time.Minute}
	peers := []Target{{Namespace: "ns", Pod: "q"}, {Namespace: "ns", Pod: "r"}}
	c.pod.Spec.TerminationGracePeriodSeconds = new(int64(45))
	kill, deletion, partition := containerKillObject(config, c.target), podKillObject(config, c.target, &c.pod), partitionObject(config, c.target, peers)
	validate := func(o mesh.InnerObject) error {
		require.NoError(t, o.Default(t.Context(), o))
		_, err := o.ValidateCreate(t.Context(), o)
		return err
	}
	for _, o := range []chaosObject{kill, deletion, partition} {
		require.NoError(t, validate(o.InnerObject))
		assert.ElementsMatch(t, selected(o.InnerObject), o.ids)
		assert.Equal(t, o.InnerObject != partition.InnerObject, o.IsOneShot())
		over, _, err := o.DurationExceeded(o.GetCreationTimestamp().Add(config.Deadline + time.Second))
		require.NoError(t, err)
		assert.True(t, over, "it has no duration")
	}
	network := &partition.InnerObject.(*mesh.NetworkChaos).Spec
	assert.Equal(t, []string{"ns/p/main"}, kill.ids)
	assert.Equal(t, map[string][]string{"ns": {"q", "r"}}, network.Target.Selector.Pods)
	assert.Equal(t, mesh.Both, network.Direction)
	assert.EqualValues(t, 45, deletion.InnerObject.(*mesh.PodChaos).Spec.GracePeriod)

	// The validation can fail.
	network.Duration = new("soon")
	kill.InnerObject.(*mesh.PodChaos).Spec.ContainerNames = nil
	assert.ErrorContains(t, validate(partition.InnerObject), "duration")
	assert.ErrorContains(t, validate(kill.InnerObject), "container")
}

func TestChaosStatus(t *testing.T) {
	record := func(id string, phase mesh.Phase, injected, recovered int) *mesh.Record {
		return &mesh.Record{Id: id, Phase: phase, InjectedCount: injected, RecoveredCount: recovered}
	}
	a, recoveredA := record("a", mesh.Injected, 1, 0), record("a", mesh.NotInjected, 1, 1)
	const ok, waits, never = "ok", "waits", "never"
	for name, tc := range map[string]struct {
		desired             mesh.DesiredPhase
		records             []*mesh.Record
		injected, recovered string
	}{
		"not seen yet":          {"", nil, waits, waits},
		"selected":              {mesh.RunningPhase, []*mesh.Record{record("a", mesh.NotInjected, 0, 0), record("b", mesh.NotInjected, 0, 0)}, waits, waits},
		"half injected":         {mesh.RunningPhase, []*mesh.Record{a, record("b", "Not Injected/Wait", 0, 0)}, waits, waits},
		"injected":              {mesh.RunningPhase, []*mesh.Record{record("b", mesh.Injected, 1, 0), a}, ok, waits},
		"a target skipped":      {mesh.RunningPhase, []*mesh.Record{a}, never, never},
		"a stranger selected":   {mesh.RunningPhase, []*mesh.Record{a, record("c", mesh.Injected, 1, 0)}, never, never},
		"lapsed and renewed":    {mesh.RunningPhase, []*mesh.Record{a, record("b", mesh.Injected, 2, 1)}, never, never},
		"lapsed":                {mesh.RunningPhase, []*mesh.Record{a, record("b", mesh.NotInjected, 1, 1)}, never, waits},
		"time is up":            {mesh.StoppedPhase, []*mesh.Record{a, record("b", mesh.Injected, 1, 0)}, never, waits},
		"half recovered":        {mesh.StoppedPhase, []*mesh.Record{recoveredA, record("b", "Injected/Wait", 1, 0)}, never, waits},
		"recovered":             {mesh.StoppedPhase, []*mesh.Record{recoveredA, record("b", mesh.NotInjected, 1, 1)}, never, ok},
		"stopped, not injected": {mesh.StoppedPhase, []*mesh.Record{recoveredA, record("b", mesh.NotInjected, 0, 0)}, never, waits},
	} {
		status := &mesh.ChaosStatus{Experiment: mesh.ExperimentStatus{DesiredPhase: tc.desired, Records: tc.records}}
		for _, condition := range []mesh.ChaosConditionType{mesh.ConditionAllInjected, mesh.ConditionAllRecovered} {
			status.Conditions = append(status.Conditions, mesh.ChaosCondition{Type: condition, Status: corev1.ConditionTrue})
		}
		outcome := func(err error) string {
			switch {
			case err == nil:
				return ok
			case wait.IsFinal(err):
				return never
			}
			return waits
		}
		assert.Equal(t, tc.injected, outcome(allInjected(status, []string{"a", "b"})), name)
		assert.Equal(t, tc.recovered, outcome(allRecovered(status, []string{"a", "b"})), name)
	}
}

// meshWorld is a pod, a scripted Chaos Mesh, and an injector that uses it.
type meshWorld struct {
	*chain
	*scriptedMesh
	*Injector
	conn    *kube.Conn
	records []evidence.Fault
}

func newMeshWorld(t *testing.T) *meshWorld {
	w := &meshWorld{chain: newChain(), scriptedMesh: newScriptedMesh(t)}
	w.conn = w.client()
	w.Injector = NewInjector(t.Context(), Config{
		Conn: w.before(w.conn), Maker: ByChaosMesh, Deadline: 300 * time.Millisecond,
		Record: func(f evidence.Fault) { w.records = append(w.records, f) },
	})
	return w
}

// restart is the kubelet's report of a container that has ended and been replaced.
func (w *meshWorld) restart(code int32) func() error {
	return func() error {
		status := &w.pod.Status.ContainerStatuses[0]
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ContainerID: status.ContainerID, ExitCode: code}
		status.ContainerID = "containerd://new"
		return w.conn.Status().Update(context.Background(), &w.pod)
	}
}

func TestAKillByChaosMeshCounts(t *testing.T) {
	w := newMeshWorld(t)
	w.scriptedMesh.inject = w.restart(exitKilled)
	var order []string
	w.config.BeforeKill = func(Target) { order = append(order, "announced") }
	f, err := w.KillOperator(t.Context(), w.target, func(context.Context) error {
		order = append(order, "cue")
		assert.Empty(t, w.admitted)
		return nil
	})
	require.NoError(t, err)
	require.NoError(t, f.Confirm(t.Context()))
	require.NoError(t, f.Heal(t.Context()))
	assert.Equal(t, []string{"cue", "announced"}, order)
	assert.Zero(t, w.left())
	require.Len(t, w.records, 1)
	assert.Equal(t, "chaos-mesh", w.records[0].Injector)
	assert.Regexp(t, `start: .*PodChaos.*injected into \[ns/p/main\]\nheld: .*exit code 137\nend: container new runs.*\nend: .*after recovery`, strings.Join(w.records[0].Proofs, "\n"))
}

func TestTheWordOfChaosMeshIsNotEnough(t *testing.T) {
	for want, act := range map[string]func(*meshWorld) (*Fault, error){
		"the kubelet to report": func(w *meshWorld) (*Fault, error) { return w.KillContainer(t.Context(), w.target) },
		"is not being deleted":  func(w *meshWorld) (*Fault, error) { return w.DeletePod(t.Context(), w.target) },
		"so it was not killed": func(w *meshWorld) (*Fault, error) {
			w.scriptedMesh.inject = w.restart(1)
			return w.KillContainer(t.Context(), w.target)
		},
		"deleted by someone else": func(w *meshWorld) (*Fault, error) {
			w.scriptedMesh.inject = w.restart(exitKilled)
			f, err := w.KillContainer(t.Context(), w.target)
			return f, errors.Join(err, w.config.Conn.Delete(t.Context(), w.admitted[0]))
		},
	} {
		w := newMeshWorld(t)
		f, err := act(w)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		assert.ErrorContains(t, f.Confirm(ctx), want)
		cancel()
		require.NoError(t, w.Close())
		assert.Zero(t, w.left())
	}
}

func TestAKillThatIsNeverInjectedIsWithdrawn(t *testing.T) {
	w := newMeshWorld(t)
	w.scriptedMesh.inject = func() error { return errors.New("no daemon on the node") }
	_, err := w.KillContainer(t.Context(), w.target)
	require.ErrorContains(t, err, "Apply failed: no daemon on the node")
	assert.Len(t, w.admitted, 1)
	assert.Zero(t, w.left())
	assert.Empty(t, w.records)
}

func TestAKillThatIsNeverRecoveredDoesNotCount(t *testing.T) {
	w := newMeshWorld(t)
	w.scriptedMesh.inject, w.recover = w.restart(exitKilled), func() error { return errors.New("stuck") }
	f, err := w.KillContainer(t.Context(), w.target)
	require.NoError(t, err)
	require.ErrorContains(t, f.Heal(t.Context()), "[chaos-mesh/records] hold it")
	require.Error(t, w.Close())
}

func TestOnlyARunningChaosMeshIsAccepted(t *testing.T) {
	scripted := newScriptedMesh(t)
	assert.NoError(t, CheckMesh(t.Context(), scripted.before(newChain().client())))
	assert.Zero(t, scripted.left())

	for want, answer := range map[string]error{
		"has no kind PodChaos":              &meta.NoKindMatchError{},
		"was refused: failed calling":       errors.New("failed calling webhook"),
		"no webhook of Chaos Mesh answered": nil,
	} {
		err := CheckMesh(t.Context(), interceptor.NewClient(scripted.store, interceptor.Funcs{
			Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return answer },
		}))
		assert.ErrorContains(t, err, want)
	}
}
