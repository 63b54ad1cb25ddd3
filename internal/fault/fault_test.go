package fault

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
)

func owned(name string, uid types.UID, ownerKind, ownerName string, ownerUID types.UID) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: uid, OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: ownerKind, Name: ownerName, UID: ownerUID},
	}}
}

// chain is a Deployment, its ReplicaSet and its pod, and a target that names them rightly.
type chain struct {
	root   appsv1.Deployment
	set    appsv1.ReplicaSet
	pod    corev1.Pod
	target Target
}

func newChain() *chain {
	c := &chain{target: Target{Owner: "root", Namespace: "ns", Pod: "p", PodUID: "pod", Container: "main", ContainerID: "containerd://abc"}}
	c.root.ObjectMeta = metav1.ObjectMeta{Namespace: "ns", Name: "d", UID: "root"}
	c.set.ObjectMeta = owned("s", "set", "Deployment", "d", "root")
	c.pod.ObjectMeta = owned("p", "pod", "ReplicaSet", "s", "set")
	c.pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "main", ContainerID: "containerd://abc", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
	}
	return c
}

func (c *chain) client() *kube.Conn {
	return &kube.Conn{WithWatch: fake.NewClientBuilder().WithObjects(&c.root, &c.set, &c.pod).Build()}
}

func TestABrokenChainOfUIDsIsRefusedByEveryFault(t *testing.T) {
	for name, change := range map[string]func(*chain){
		"another resource":        func(c *chain) { c.target.Owner = "other" },
		"no resource":             func(c *chain) { c.target.Owner = "" },
		"resource was re-created": func(c *chain) { c.root.UID = "new" },
		"resource is gone":        func(c *chain) { c.root.Name = "other" },
		"set was re-created":      func(c *chain) { c.set.UID = "new" },
		"set owns itself":         func(c *chain) { c.set.ObjectMeta = owned("s", "set", "ReplicaSet", "s", "set") },
		"pod has no owner":        func(c *chain) { c.pod.OwnerReferences = nil },
		"pod was re-created":      func(c *chain) { c.pod.UID = "new" },
		"container was restarted": func(c *chain) { c.target.ContainerID = "containerd://old" },
		"no such container":       func(c *chain) { c.target.Container, c.target.ContainerID = "other", "" },
	} {
		t.Run(name, func(t *testing.T) {
			c := newChain()
			change(c)
			api := c.client()
			for _, maker := range []Maker{ByAssay, ByChaosMesh} {
				in := NewInjector(t.Context(), Config{Conn: api, Maker: maker, Record: func(evidence.Fault) { t.Error("a refused fault was recorded") }})
				partition := func(ctx context.Context, t Target) (*Fault, error) { return in.Partition(ctx, t, []Target{t}) }
				for _, inject := range []func(context.Context, Target) (*Fault, error){in.Pause, partition, in.KillContainer, in.DeletePod} {
					_, err := inject(t.Context(), c.target)
					require.ErrorIs(t, err, ErrWrongTarget)
				}
				require.NoError(t, in.Close())
			}
			var pods corev1.PodList
			require.NoError(t, api.List(t.Context(), &pods))
			require.Len(t, pods.Items, 1, "the pod stays, and no agent starts")
		})
	}
}

func TestAWorkerNeedsOnlyItsNamespaceAndNeedNotReturn(t *testing.T) {
	c := newChain()
	c.pod.OwnerReferences, c.target.OwnerIsNamespace, c.target.expendable = nil, true, true
	api := c.client()
	require.NoError(t, api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns", UID: "namespace"}}))
	_, _, err := c.target.verify(t.Context(), api)
	require.ErrorIs(t, err, ErrWrongTarget, "the namespace has another UID")

	c.target.Owner = "namespace"
	_, owners, err := c.target.verify(t.Context(), api)
	require.NoError(t, err)
	require.Equal(t, "Namespace ns (namespace) > Pod p (pod) > container abc", owners)

	require.NoError(t, api.Delete(t.Context(), &c.pod))
	v := victim{Target: c.target, config: Config{Conn: api}}
	_, _, err = v.awaitEnd(t.Context())
	require.NoError(t, err)
	_, err = v.awaitRecovery(t.Context())
	require.NoError(t, err)
}

func TestADeletedPodThatNeverReturnsIsReportedAndRecorded(t *testing.T) {
	c := newChain()
	var records []evidence.Fault
	in := NewInjector(t.Context(), Config{Conn: c.client(), Deadline: 300 * time.Millisecond, Record: func(f evidence.Fault) { records = append(records, f) }})
	f, err := in.DeletePod(t.Context(), c.target)
	require.NoError(t, err)
	require.NoError(t, f.Confirm(t.Context()))
	var stalled *NotReplacedError
	require.ErrorAs(t, f.Heal(t.Context()), &stalled)
	require.NoError(t, in.Close())

	require.Len(t, records, 1)
	require.Equal(t, "assay", records[0].Injector)
	require.Equal(t, "target: Deployment d (root) > ReplicaSet s (set) > Pod p (pod) > container abc", records[0].Proofs[0])
	require.Contains(t, records[0].Proofs[3], "end, not proven")
}

// switchable is a mechanism that only notes its release.
type switchable struct {
	applyErr, releaseErr error
	released             chan struct{}
}

func (s *switchable) prepare(context.Context) (string, error)       { return "", nil }
func (s *switchable) apply(context.Context) (string, error)         { return "", s.applyErr }
func (s *switchable) confirm(context.Context) (string, error)       { return "", nil }
func (s *switchable) awaitRecovery(context.Context) (string, error) { return "", nil }
func (s *switchable) release(ctx context.Context) (string, error) {
	close(s.released)
	return "", errors.Join(ctx.Err(), s.releaseErr)
}

func TestCancellationHealsAndCloseReportsWhatDidNot(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	in := NewInjector(ctx, Config{Record: func(evidence.Fault) {}})
	stuck := &switchable{releaseErr: errors.New("stuck"), released: make(chan struct{})}
	f, err := in.inject(ctx, KindPause, Target{Pod: "p"}, stuck)
	require.NoError(t, err)
	cancel()
	<-stuck.released
	require.EqualError(t, in.Close(), "pause of p: stuck")
	require.ErrorContains(t, f.Confirm(t.Context()), "has ended")
	_, err = in.inject(t.Context(), KindPause, Target{}, &switchable{})
	require.ErrorContains(t, err, "closed")
}

func TestAStrikeWhoseAnswerWasLostIsLifted(t *testing.T) {
	in := NewInjector(t.Context(), Config{})
	lost := &switchable{applyErr: errors.New("lost"), released: make(chan struct{})}
	_, err := in.inject(t.Context(), KindPause, Target{}, lost)
	require.ErrorIs(t, err, lost.applyErr)
	select {
	case <-lost.released:
	default:
		t.Fatal("it was not released")
	}
}

func TestOnlyAKillByALivenessProbeEndsAPauseWithoutVoidingIt(t *testing.T) {
	for _, tc := range []struct {
		probed bool
		code   int32
		want   error
	}{{true, exitKilled, ErrKilledFrozen}, {true, 0, ErrWrongTarget}, {false, exitKilled, ErrWrongTarget}} {
		c := newChain()
		status := &c.pod.Status.ContainerStatuses[0]
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ContainerID: status.ContainerID, ExitCode: tc.code}
		status.ContainerID = "containerd://next"
		if tc.probed {
			c.pod.Spec.Containers = []corev1.Container{{Name: status.Name, LivenessProbe: &corev1.Probe{}}}
		}
		config := Config{Conn: c.client()}
		pause := &held{target: c.target, agent: newAgent(config, c.target), end: watchProbed(victim{Target: c.target, config: config}, &c.pod)}
		_, err := pause.confirm(t.Context())
		require.ErrorIs(t, err, tc.want)
	}
}
