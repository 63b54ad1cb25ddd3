package traffic

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/sdk"
)

func voting(term, version int64, hosts ...string) engine.Votes {
	return engine.Votes{Term: term, Version: version, Voters: hosts}
}

func TestATerminatingPodMustHaveNoVote(t *testing.T) {
	for name, c := range map[string]struct {
		configs []engine.Votes
		want    evidence.Verdict
	}{
		"removed":                    {[]engine.Votes{voting(1, 8, "a")}, evidence.Pass},
		"two members lag":            {[]engine.Votes{voting(1, 7, "a", "x"), voting(1, 8, "a"), voting(1, 7, "a", "x")}, evidence.Pass},
		"removed by force":           {[]engine.Votes{voting(2, 7, "a", "x"), voting(0, 9000, "a")}, evidence.Pass},
		"still a voter":              {[]engine.Votes{voting(1, 7, "a", "x"), voting(1, 7, "a", "x")}, evidence.Fail},
		"removal lost in a new term": {[]engine.Votes{voting(1, 8, "a"), voting(2, 7, "a", "x")}, evidence.Fail},
		"nobody answered":            {nil, evidence.Inconclusive},
	} {
		require.Equal(t, c.want, scenariotest.VerdictOf(t, judgeDeparture(sdk.Member{Pod: "p", Host: "x"}, c.configs)), name)
	}
}

func TestAFaultThatMissedThePrimaryProvesNothing(t *testing.T) {
	h := check.History{Operations: []check.Operation{
		{Kind: check.OpWrite, Outcome: check.Confirmed, Member: "a", End: 1},
		{Kind: check.OpWrite, Outcome: check.Confirmed, Member: "b", End: 2},
		{Kind: check.OpWrite, Outcome: check.Ambiguous, Member: "a", End: 3},
	}}
	require.NoError(t, judgeLastPrimary(h, sdk.Member{Host: "b"}))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeLastPrimary(h, sdk.Member{Host: "a"})))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeLastPrimary(check.History{}, sdk.Member{Host: "a"})))
}

func TestARemovedMembersPodMustNotComeBack(t *testing.T) {
	c := fake.NewClientBuilder().WithObjects(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "b", UID: "new"}}).Build()
	require.NoError(t, NoPodsOf(t.Context(), c, "ns", []sdk.Member{{Pod: "a"}}))
	require.ErrorContains(t, NoPodsOf(t.Context(), c, "ns", []sdk.Member{{Pod: "a"}, {Pod: "b", PodUID: "old"}}), "pod b again")
}

func TestMembersMustHoldAllConfirmedData(t *testing.T) {
	confirmed := []check.Operation{{Kind: check.OpWrite, Value: 1, Outcome: check.Confirmed}}
	full, empty := check.MemberState{Lists: map[int64][]int64{0: {1}}}, check.MemberState{Member: "b"}
	require.NoError(t, judgeData(confirmed, []check.MemberState{full}, time.Now()))
	require.True(t, sdk.IsViolation(judgeData(confirmed, []check.MemberState{full, empty}, time.Now())))
	require.ErrorAs(t, judgeData(confirmed, []check.MemberState{full, {Error: "behind"}}, time.Now()), new(*sdk.Stall))
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, judgeData(nil, []check.MemberState{full}, time.Now())))
}

func TestJudgeVolumes(t *testing.T) {
	volume := func(pod string) MemberVolume {
		v := MemberVolume{pod, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}}
		v.Claim.ObjectMeta = metav1.ObjectMeta{Namespace: "ns", Name: "data-" + pod, UID: types.UID("claim-" + pod)}
		v.volume.ObjectMeta = metav1.ObjectMeta{Name: "pv-" + pod, UID: types.UID("pv-" + pod)}
		v.volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
		return v
	}
	stays, leaves := volume("a"), volume("b")
	replaced := stays.Claim.DeepCopy()
	replaced.UID = "new"
	judge := func(left ...client.Object) error {
		c := fake.NewClientBuilder().WithObjects(left...).Build()
		return sdk.Await(t.Context(), "release", time.Millisecond, func(context.Context) error {
			return JudgeVolumes(t.Context(), c, []MemberVolume{stays, leaves}, []string{"a"})
		})
	}
	require.NoError(t, judge(stays.Claim))
	for want, err := range map[string]error{
		"PVC data-b is still there":                judge(stays.Claim, leaves.Claim),
		"volume pv-b of PVC data-b is still there": judge(stays.Claim, leaves.volume),
		"which stays, was deleted":                 judge(replaced),
	} {
		require.ErrorContains(t, err, want)
		require.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err))
	}
}

// brokenWatch serves two events and then hangs up. A second watch would show the pod a going, too late.
type brokenWatch struct {
	sdk.Fixture
	opened int
}

func (*brokenWatch) Namespace() string { return "ns" }

func (b *brokenWatch) Client() client.WithWatch {
	pod := func(uid types.UID) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid, ResourceVersion: "2"}}
	}
	return fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		List: func(_ context.Context, _ client.WithWatch, list client.ObjectList, _ ...client.ListOption) error {
			list.SetResourceVersion("1")
			return nil
		},
		Watch: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
			events := watch.NewFakeWithChanSize(3, false)
			events.Modify(pod("a"))
			events.Delete(pod("b"))
			if b.opened++; b.opened > 1 {
				events.Delete(pod("a"))
			}
			events.Stop()
			return events, nil
		},
	}).Build()
}

func TestABrokenWatchIsNotAPodThatWent(t *testing.T) {
	pods, err := WatchPods(t.Context(), &brokenWatch{})
	require.NoError(t, err)
	err = pods.Until(t.Context(), func(c kube.Change[*corev1.Pod]) bool { return c.Deleted && c.Object.UID == "a" })
	require.ErrorContains(t, err, "ended or refused the watch")
	require.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))
}

func TestOnlyTheStayingMembersAreBelievedAboutAVote(t *testing.T) {
	asked := time.Unix(100, 0)
	says := func(c engine.Votes, err error) func() (configAt, error) {
		return func() (configAt, error) { return configAt{c, asked}, err }
	}
	kept, dropped, silent := says(voting(1, 7, "a", "x"), nil), says(voting(1, 8, "a"), nil), says(engine.Votes{}, io.EOF)
	for name, c := range map[string]struct {
		stays, leaves func() (configAt, error)
		replaced      time.Time
		want          evidence.Verdict
	}{
		"another that leaves is silent":   {dropped, silent, time.Time{}, evidence.Pass},
		"another that leaves lags":        {dropped, kept, time.Time{}, evidence.Pass},
		"it has its vote":                 {kept, silent, time.Time{}, evidence.Fail},
		"a successor ran only later":      {kept, kept, asked.Add(time.Second), evidence.Fail},
		"the vote may be its successor's": {kept, kept, asked.Add(-time.Second), evidence.Inconclusive},
		"one that stays is silent":        {silent, dropped, time.Time{}, evidence.Inconclusive},
	} {
		d := &departure{answers: map[string]func() (configAt, error){"a": c.stays, "b": c.leaves}, replaced: c.replaced}
		assert.Equal(t, c.want, scenariotest.VerdictOf(t, d.judge(sdk.Member{Pod: "p", Host: "x"}, []sdk.Member{{Host: "a"}})), name)
	}
}

func TestOneClosedConnectionDoesNotHideThatAVoteWasGone(t *testing.T) {
	type answer = func() (configAt, error)
	kept := func() (configAt, error) { return configAt{Votes: voting(1, 7, "a", "b", "c", "x")}, nil }
	dropped := func() (configAt, error) { return configAt{Votes: voting(1, 8, "a", "b", "c")}, nil }
	silent := func() (configAt, error) { return configAt{}, io.EOF }
	for name, c := range map[string]struct {
		a, b, c answer
		want    evidence.Verdict
	}{
		"the others know of the removal": {silent, dropped, kept, evidence.Pass},
		"only the silent one could know": {silent, kept, kept, evidence.Inconclusive},
		"most are silent":                {silent, silent, dropped, evidence.Inconclusive},
	} {
		d := &departure{answers: map[string]answer{"a": c.a, "b": c.b, "c": c.c}}
		err := d.judge(sdk.Member{Pod: "p", Host: "x"}, []sdk.Member{{Host: "a"}, {Host: "b"}, {Host: "c"}})
		assert.Equal(t, c.want, scenariotest.VerdictOf(t, err), name)
	}
}

func TestMembersMayLackOnlyWhatThePromiseAllows(t *testing.T) {
	var writes []check.Operation
	for i, member := range []string{"a", "a", "b"} {
		at := time.Duration(i) * time.Second
		writes = append(writes, check.Operation{Kind: check.OpWrite, Value: int64(i + 1), Start: at, End: at, Outcome: check.Confirmed, Member: member})
	}
	judge := func(replication string, limit int, held ...int64) (int, error) {
		return judgePromised(writes, check.History{
			Operations: writes, Final: []check.MemberState{{Member: "b", Lists: map[int64][]int64{0: held}}},
			Promise: evidence.Promise{Replication: replication, MaxLostWrites: limit}, Faults: []check.FaultWindow{{End: time.Minute}},
		}, time.Now())
	}
	excused, err := judge(evidence.Asynchronous, 1, 1, 3)
	require.NoError(t, err)
	require.Equal(t, 1, excused)

	_, pastLimit := judge(evidence.Asynchronous, 1, 3)
	_, notAtFailover := judge(evidence.Asynchronous, 1, 2, 3)
	_, synchronous := judge(evidence.Synchronous, 0, 1, 3)
	for want, err := range map[string]error{"lost 2 confirmed writes, and the limit is 1": pastLimit, "value 1 ": notAtFailover, "value 2 ": synchronous} {
		require.True(t, sdk.IsViolation(err), want)
		require.ErrorContains(t, err, want)
	}
}
