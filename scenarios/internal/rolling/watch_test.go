package rolling

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps"
)

// member is a ready pod. Its UID, address and container are named after it and its generation.
func member(name, generation string, edits ...func(*corev1.Pod)) *corev1.Pod {
	id := name + generation
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(id)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "mongod", Image: "good"}}},
		Status: corev1.PodStatus{
			PodIP: id, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{Name: "mongod", ContainerID: id, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
		},
	}
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

func leaving(pod *corev1.Pod)   { pod.DeletionTimestamp = new(metav1.Now()) }
func unready(pod *corev1.Pod)   { pod.Status.Conditions = nil }
func restarted(pod *corev1.Pod) { pod.Status.ContainerStatuses[0].ContainerID += "again" }

func ofAJob(pod *corev1.Pod) {
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Controller: new(true)}}
}

func unpullable(pod *corev1.Pod) {
	pod.Spec.Containers[0].Image, pod.Status.Conditions = kube.UnpullableImage, nil
	pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
}

func TestAMemberStopsOnlyWhileTheOthersServe(t *testing.T) {
	type event = kube.Change[*corev1.Pod]
	now := func(pod *corev1.Pod) event { return event{Object: pod} }
	aLeaves, aGone, bLeaves := now(member("a", "1", leaving)), event{Object: member("a", "1"), Deleted: true}, now(member("b", "1", leaving))
	aBack := now(member("a", "2"))
	for name, c := range map[string]struct {
		events []event
		// answer is that of a's new mongod.
		answer error
		want   evidence.Verdict
	}{
		"in turn":                     {[]event{aLeaves, aGone, aBack, bLeaves}, nil, evidence.Pass},
		"under a new name":            {[]event{aLeaves, aGone, now(member("d", "1")), bLeaves}, nil, evidence.Pass},
		"a Job ends":                  {[]event{now(member("j", "1", ofAJob)), aGone, now(member("j", "1", ofAJob, leaving)), aBack}, nil, evidence.Pass},
		"a Job is no member":          {[]event{aGone, now(member("j", "1", ofAJob)), bLeaves}, nil, evidence.Fail},
		"readiness lags":              {[]event{aLeaves, aGone, now(member("a", "2", unready)), bLeaves}, nil, evidence.Pass},
		"readiness flaps":             {[]event{now(member("c", "1", unready)), aLeaves}, nil, evidence.Pass},
		"the first still terminates":  {[]event{aLeaves, bLeaves}, nil, evidence.Fail},
		"the first has no pod":        {[]event{aGone, bLeaves}, nil, evidence.Fail},
		"the first is stuck":          {[]event{aGone, now(member("a", "2", unpullable)), bLeaves}, nil, evidence.Fail},
		"readiness comes too early":   {[]event{aGone, aBack, bLeaves}, steps.ErrDown, evidence.Fail},
		"a restart in place":          {[]event{aLeaves, now(member("b", "1", restarted))}, nil, evidence.Fail},
		"no answer":                   {[]event{aGone, aBack, bLeaves}, errors.New("timeout"), evidence.Inconclusive},
		"an answer after a next stop": {[]event{aGone, aBack, bLeaves, {Object: member("b", "1"), Deleted: true}, now(member("b", "2")), now(member("a", "2", leaving))}, steps.ErrDown, evidence.Inconclusive},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &watch{container: "mongod", ask: func(pod *corev1.Pod) error {
				if pod.UID != "a2" {
					return nil
				}
				time.Sleep(time.Second)
				return c.answer
			}}
			require.NoError(t, w.begin([]*corev1.Pod{member("a", "1"), member("b", "1"), member("c", "1")}))
			for _, e := range c.events {
				w.see(e.Object, e.Deleted)
			}
			_, err := w.judge()
			assert.Equal(t, c.want, scenariotest.VerdictOf(t, err), "%s: %v", name, err)
		})
	}
}

func TestTakingAChangeBackMustSpareTheMembersThatServe(t *testing.T) {
	stuck := member("c", "2", unpullable)
	for want, leaves := range map[evidence.Verdict]*corev1.Pod{
		evidence.Pass: member("c", "2", unpullable, leaving),
		evidence.Fail: member("a", "1", leaving),
	} {
		w := &watch{container: "mongod", ask: func(*corev1.Pod) error { return nil }}
		require.NoError(t, w.begin([]*corev1.Pod{member("a", "1"), member("b", "1"), stuck}))
		w.see(leaves, false)
		_, err := w.judge()
		assert.Equal(t, want, scenariotest.VerdictOf(t, err), err)
	}
}

func TestAWatchNeedsItsControl(t *testing.T) {
	w := &watch{container: "mongod", ask: func(*corev1.Pod) error { return steps.ErrDown }}
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, w.begin([]*corev1.Pod{member("a", "1")})))
}
