package pressure

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/cluster/kube"
)

type shared struct{ found error }

func (shared) Owns(namespace string) bool                   { return namespace == "ours" }
func (s shared) Intrusion(context.Context) (found, _ error) { return s.found, nil }

func TestOnASharedClusterOnlyWorkersCount(t *testing.T) {
	node := func(name, arch string, cordoned bool) kube.Change[*corev1.Node] {
		n := &corev1.Node{}
		n.Name, n.Status.NodeInfo.Architecture, n.Spec.Unschedulable = name, arch, cordoned
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		return kube.Change[*corev1.Node]{Object: n}
	}
	w, workers := &Watcher{Options: Options{Shared: shared{}}}, map[string]bool{}
	aside := node("aside", "arm64", true)
	aside.Deleted = true
	require.NoError(t, w.nodeTrouble(aside, workers))
	require.ErrorContains(t, new(Watcher).nodeTrouble(aside, workers), "was removed", "every node of the lab counts")
	require.NoError(t, w.nodeTrouble(node("a", "amd64", false), workers))
	require.ErrorContains(t, w.nodeTrouble(node("a", "amd64", true), workers), "cordoned")
	require.ErrorContains(t, w.nodeTrouble(node("new", "arm64", false), workers), "is arm64")
}

func TestOnASharedClusterOnlyOwnPodsCount(t *testing.T) {
	preempted := func(namespace string) kube.Change[*corev1.Event] {
		return kube.Change[*corev1.Event]{Object: &corev1.Event{Reason: "Preempted", InvolvedObject: corev1.ObjectReference{Namespace: namespace, Name: "db-0"}}}
	}
	w := &Watcher{Options: Options{Shared: shared{}}}
	require.ErrorContains(t, w.eviction(preempted("ours")), "pod ours/db-0 was preempted")
	require.NoError(t, w.eviction(preempted("theirs")))
	require.Error(t, new(Watcher).eviction(preempted("theirs")), "every pod of the lab counts")
	expired := preempted("ours")
	expired.Deleted = true
	require.NoError(t, w.eviction(expired))
}

func TestAFailureIsCheckedForAnIntrusionAtOnce(t *testing.T) {
	intrusion := errors.New("another operator")
	var stopped error
	w := &Watcher{Options: Options{Scratch: t.TempDir(), Shared: shared{intrusion}, Stop: func(err error) { stopped = err }}}
	require.EqualError(t, w.Disturbed(t.Context()), intrusion.Error())
	require.Equal(t, intrusion, stopped)
}
