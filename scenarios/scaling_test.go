package scenarios

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/engine/mongodb/workload"
)

type soundEnvironment struct{}

func (soundEnvironment) Disturbed(context.Context) error          { return nil }
func (soundEnvironment) Healthy(context.Context, time.Time) error { return nil }

// verdictOf is what a check makes of an error in a healthy cluster.
func verdictOf(t *testing.T, err error) evidence.Verdict {
	r := NewRecorder("test", soundEnvironment{}, func(string) {})
	r.Check(t.Context(), "id", "", func() (string, error) { return "", err })
	return r.Finish(nil).Checks[0].Verdict
}

func voting(term, version int64, hosts ...string) setConfig {
	config := setConfig{Term: term, Version: version}
	for _, host := range hosts {
		config.Members = append(config.Members, setMember{host, 1})
	}
	return config
}

func withVoteless(c setConfig, host string) setConfig {
	c.Members = append(c.Members, setMember{Host: host})
	return c
}

func TestATerminatingPodMustHaveNoVote(t *testing.T) {
	for name, c := range map[string]struct {
		configs []setConfig
		want    evidence.Verdict
	}{
		"removed":                    {[]setConfig{voting(1, 8, "a")}, evidence.Pass},
		"listed without a vote":      {[]setConfig{withVoteless(voting(1, 8, "a"), "x")}, evidence.Pass},
		"two members lag":            {[]setConfig{voting(1, 7, "a", "x"), voting(1, 8, "a"), voting(1, 7, "a", "x")}, evidence.Pass},
		"removed by force":           {[]setConfig{voting(2, 7, "a", "x"), voting(0, 9000, "a")}, evidence.Pass},
		"still a voter":              {[]setConfig{voting(1, 7, "a", "x"), voting(1, 7, "a", "x")}, evidence.Fail},
		"removal lost in a new term": {[]setConfig{voting(1, 8, "a"), voting(2, 7, "a", "x")}, evidence.Fail},
		"nobody answered":            {nil, evidence.Inconclusive},
	} {
		require.Equal(t, c.want, verdictOf(t, judgeDeparture(Member{Pod: "p", Host: "x"}, c.configs)), name)
	}
}

func TestEveryMemberAndNoOtherMustVote(t *testing.T) {
	hosts := []string{"a", "b"}
	require.NoError(t, judgeVoters(hosts, voting(1, 1, "b", "a"), 2))
	require.Equal(t, evidence.Fail, verdictOf(t, judgeVoters(hosts, withVoteless(voting(1, 1, "a"), "b"), 1)))
	require.Equal(t, evidence.Fail, verdictOf(t, judgeVoters(hosts, voting(1, 1, "a", "b", "c"), 3)))
	require.ErrorContains(t, judgeVoters(hosts, voting(1, 1, "a", "b"), 1), "counts 1 votes")
}

func TestAFaultThatMissedThePrimaryProvesNothing(t *testing.T) {
	h := check.History{Operations: []check.Operation{
		{Kind: check.OpWrite, Outcome: check.Confirmed, Member: "a", End: 1},
		{Kind: check.OpWrite, Outcome: check.Confirmed, Member: "b", End: 2},
		{Kind: check.OpWrite, Outcome: check.Ambiguous, Member: "a", End: 3},
	}}
	require.NoError(t, judgeLastPrimary(h, Member{Host: "b"}))
	require.Equal(t, evidence.Inconclusive, verdictOf(t, judgeLastPrimary(h, Member{Host: "a"})))
	require.Equal(t, evidence.Inconclusive, verdictOf(t, judgeLastPrimary(check.History{}, Member{Host: "a"})))
}

func TestARemovedMembersPodMustNotComeBack(t *testing.T) {
	c := fake.NewClientBuilder().WithObjects(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "b", UID: "new"}}).Build()
	require.NoError(t, noPodsOf(t.Context(), c, "ns", []Member{{Pod: "a"}}))
	require.ErrorContains(t, noPodsOf(t.Context(), c, "ns", []Member{{Pod: "a"}, {Pod: "b", PodUID: "old"}}), "pod b again")
}

func TestMembersMustHoldAllConfirmedData(t *testing.T) {
	confirmed := []check.Operation{{Kind: check.OpWrite, Value: 1, Outcome: check.Confirmed}}
	full, empty := check.MemberState{Lists: map[int64][]int64{0: {1}}}, check.MemberState{Member: "b"}
	require.NoError(t, judgeData(confirmed, []check.MemberState{full}, time.Now()))
	require.True(t, isViolation(judgeData(confirmed, []check.MemberState{full, empty}, time.Now())))
	require.ErrorAs(t, judgeData(confirmed, []check.MemberState{full, {Error: "behind"}}, time.Now()), new(*Stall))
	require.Equal(t, evidence.Inconclusive, verdictOf(t, judgeData(nil, []check.MemberState{full}, time.Now())))
}

func TestOnlyAServersRefusalShowsALostMajority(t *testing.T) {
	timedOut := mongo.WriteException{WriteConcernError: &mongo.WriteConcernError{Code: codeWriteConcernTimeout}}
	require.Equal(t, evidence.Pass, verdictOf(t, judgeMinorityWrite(timedOut)))
	require.Equal(t, evidence.Pass, verdictOf(t, judgeMinorityWrite(mongo.CommandError{Code: codeNotWritablePrimary})))
	require.Equal(t, evidence.Fail, verdictOf(t, judgeMinorityWrite(nil)))
	require.Equal(t, evidence.Inconclusive, verdictOf(t, judgeMinorityWrite(context.DeadlineExceeded)))
	require.Equal(t, evidence.Inconclusive, verdictOf(t, judgeMinorityWrite(mongo.CommandError{Code: codeUnauthorized})))
}

type unreachable struct{}

func (unreachable) DialContext(context.Context, string, string) (net.Conn, error) {
	return nil, errors.New("no route")
}

func TestNoElectionFailsButAnInterruptionDoesNot(t *testing.T) {
	clients, err := workload.Start(t.Context(), workload.Config{
		Options: options.Client().SetHosts([]string{"127.0.0.1:1"}).SetDialer(unreachable{}), Database: "app", Timeout: time.Millisecond,
	})
	require.NoError(t, err)
	defer clients.Close()
	election := func(ctx context.Context) error {
		_, err := clients.AwaitWriteElsewhere(ctx, "a")
		return err
	}
	stalled := stallAfter(t.Context(), "an election", 20*time.Millisecond, election)
	require.Equal(t, evidence.Fail, verdictOf(t, stalled))
	require.ErrorContains(t, stalled, "a majority write on another member than a")

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	require.Equal(t, evidence.Inconclusive, verdictOf(t, stallAfter(interrupted, "an election", time.Minute, election)))
}

func TestAMemberThatNeverReturnsFailsRecovery(t *testing.T) {
	err := Under(t.Context(), func() error { return nil }, &scriptedFault{healErr: &Stall{For: "a new container"}})
	require.Equal(t, evidence.Fail, verdictOf(t, err))
}

func TestJudgeVolumes(t *testing.T) {
	volume := func(pod string) memberVolume {
		v := memberVolume{pod, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}}
		v.claim.ObjectMeta = metav1.ObjectMeta{Namespace: "ns", Name: "data-" + pod, UID: types.UID("claim-" + pod)}
		v.volume.ObjectMeta = metav1.ObjectMeta{Name: "pv-" + pod, UID: types.UID("pv-" + pod)}
		v.volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
		return v
	}
	stays, leaves := volume("a"), volume("b")
	replaced := stays.claim.DeepCopy()
	replaced.UID = "new"
	judge := func(left ...client.Object) error {
		c := fake.NewClientBuilder().WithObjects(left...).Build()
		return Await(t.Context(), "release", time.Millisecond, func(context.Context) error {
			return judgeVolumes(t.Context(), c, []memberVolume{stays, leaves}, []string{"a"})
		})
	}
	require.NoError(t, judge(stays.claim))
	for want, err := range map[string]error{
		"claim data-b is still there":                judge(stays.claim, leaves.claim),
		"volume pv-b of claim data-b is still there": judge(stays.claim, leaves.volume),
		"which stays, was deleted":                   judge(replaced),
	} {
		require.ErrorContains(t, err, want)
		require.Equal(t, evidence.Fail, verdictOf(t, err))
	}
}

func TestABrokenWatchIsNotAPodThatWent(t *testing.T) {
	events := watch.NewFakeWithChanSize(3, false)
	events.Modify(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "a"}})
	events.Delete(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "b"}})
	events.Stop()
	err := podWatch{events}.until(t.Context(), func(pod *corev1.Pod, gone bool) bool { return gone && pod.UID == "a" })
	require.ErrorContains(t, err, "the watch of the pods broke")
	require.Equal(t, evidence.Inconclusive, verdictOf(t, err))
}
