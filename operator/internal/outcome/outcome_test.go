package outcome

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/assay/assay/operator/api/v1alpha1"
)

func TestConditionsFollowTheOutcome(t *testing.T) {
	var conditions []metav1.Condition
	for _, c := range []struct {
		err           error
		reason        string
		stalled, news bool
	}{
		{Wait("Waiting", "for a pod"), "Waiting", false, false},
		{Stall("ClaimRetained", "decide"), "ClaimRetained", true, true},
		{Stall("ClaimRetained", "decide"), "ClaimRetained", true, false},
		{errors.New("broken"), "Retrying", false, false},
		{nil, "Reconciled", false, false},
	} {
		require.Equal(t, c.news, SetConditions(&conditions, 4, c.err))
		ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
		require.Equal(t, c.reason, ready.Reason)
		require.EqualValues(t, 4, ready.ObservedGeneration)
		require.Equal(t, c.err == nil, ready.Status == metav1.ConditionTrue)
		require.Equal(t, c.stalled, meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled))
	}
}

func TestPollingSlowsOnlyWhileNothingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pacer Pacer
		after := func(err error) time.Duration {
			result, err := pacer.Result(types.NamespacedName{Name: "db"}, err, time.Minute)
			require.NoError(t, err)
			return result.RequeueAfter
		}
		require.Equal(t, minPoll, after(Wait("Waiting", "for a")))
		time.Sleep(time.Hour) // on the bubble's clock
		require.Equal(t, maxPoll, after(Wait("Waiting", "for a")))
		require.Equal(t, minPoll, after(Wait("Waiting", "for b")))
		require.Equal(t, soon, after(Acted("AddMember", "added")))
		require.Equal(t, minPoll, after(Acted("AddMember", "added")), "a step with no effect must not spin")
		require.Equal(t, minPoll, after(ErrStale))
		time.Sleep(2 * time.Second)
		require.Equal(t, stalePoll, after(ErrStale))
		require.Equal(t, time.Minute, after(nil))

		_, err := pacer.Result(types.NamespacedName{}, errors.New("broken"), 0)
		require.EqualError(t, err, "broken")
	})
}
