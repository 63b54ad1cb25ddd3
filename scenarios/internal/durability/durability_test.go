package durability

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

func TestAMemberThatHasCaughtUpMustHoldEveryConfirmedWrite(t *testing.T) {
	l := &ledger{confirmed: []int64{1, 2, 4, 6}, losses: &losses{}}
	for _, tc := range []struct {
		held []int64
		want evidence.Verdict
		text string
	}{
		{[]int64{6, 1, 2, 4}, evidence.Pass, ""},
		{[]int64{1, 2, 3, 4, 5, 6}, evidence.Pass, ""},
		{[]int64{1, 2}, evidence.Inconclusive, "lacks the latest"},
		{[]int64{1, 2, 6}, evidence.Fail, "lost 1 of 3 confirmed writes"},
		{[]int64{6}, evidence.Fail, "came back empty"},
	} {
		_, err := l.judge(records(tc.held))
		assert.Equal(t, tc.want, scenariotest.VerdictOf(t, err), tc.held)
		assert.Contains(t, fmt.Sprint(err), tc.text)
	}
}

func records(ids []int64) (all []engine.Record) {
	for _, id := range ids {
		all = append(all, engine.Record{ID: id})
	}
	return all
}

func TestOnlyAFailoverMayLoseWritesAndOnlyThoseThatWereOnTheirWay(t *testing.T) {
	all, tail := []int64{1, 2, 3, 4, 5}, []int64{1, 2, 5}
	for name, tc := range map[string]struct {
		now     reign
		earlier int
		a, b    []int64
		harm    string
	}{
		"a failover":              {reign{"b", 2}, 0, tail, tail, ""},
		"there and back":          {reign{"a", 3}, 0, tail, tail, ""},
		"nothing more is lost":    {reign{"b", 2}, 9, all, all, ""},
		"the same primary":        {reign{"a", 1}, 0, tail, tail, "no failover"},
		"promoted again":          {reign{"a", 2}, 0, tail, tail, "no failover"},
		"a new name":              {reign{"b", 1}, 0, tail, tail, "no failover"},
		"a replicated write":      {reign{"b", 2}, 0, []int64{1, 5}, []int64{1, 5}, "every member had"},
		"everything":              {reign{"b", 2}, 0, []int64{5}, []int64{5}, "came back empty"},
		"on one member":           {reign{"b", 2}, 0, all, tail, "members differ"},
		"with an earlier failure": {reign{"b", 2}, 2, tail, tail, "makes 4 in this scenario, and the limit is 3"},
	} {
		l := &ledger{
			last: 5, confirmed: slices.Clone(all), replicated: 2, reign: reign{"a", 1},
			losses: &losses{evidence.Promise{Replication: evidence.Asynchronous, MaxLostWrites: 3}, tc.earlier},
		}
		l.see(tc.now)
		a, errA := l.judge(records(tc.a))
		b, errB := l.judge(records(tc.b))
		err := errors.Join(errA, errB)
		if err == nil {
			err = l.writeOff([]sdk.Member{{Pod: "a"}, {Pod: "b"}}, [][]int64{a, b})
		}
		if tc.harm != "" {
			assert.True(t, sdk.IsViolation(err), name)
			assert.ErrorContains(t, err, tc.harm, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, tc.a, l.confirmed, name)
		assert.False(t, l.failedOver, "one failover excuses one loss")
	}
}

func TestAMemberIsEmptyOnlyIfItStaysSo(t *testing.T) {
	var b blankness
	now, blank := time.Now(), fmt.Errorf("db-1: %w", engine.ErrBlank)
	assert.False(t, sdk.IsViolation(b.judge(blank, now)))
	assert.False(t, sdk.IsViolation(b.judge(errors.New("connection refused"), now.Add(blankPatience))))
	assert.False(t, sdk.IsViolation(b.judge(blank, now.Add(2*blankPatience))))
	assert.True(t, sdk.IsViolation(b.judge(blank, now.Add(3*blankPatience))))
}

// object has its name as its UID, and ConfigMaps as its owners.
func object(name string, owners ...string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)}
	for _, owner := range owners {
		meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: owner, UID: types.UID(owner)})
	}
	return meta
}

func TestAClaimThatHasGoneOrWillGoIsNotRetained(t *testing.T) {
	replaced, terminating, namesake := object("data"), object("data"), object("replaced")
	replaced.UID, namesake.UID = "other", "other"
	terminating.DeletionTimestamp, terminating.Finalizers = new(metav1.Now()), []string{"kubernetes.io/pvc-protection"}
	owners := []client.Object{
		&corev1.ConfigMap{ObjectMeta: object("alive")}, &corev1.ConfigMap{ObjectMeta: object("doomed", "gone")},
		&corev1.ConfigMap{ObjectMeta: object("circle", "circle")}, &corev1.ConfigMap{ObjectMeta: namesake},
	}
	for _, tc := range []struct {
		now  metav1.ObjectMeta
		harm string
	}{
		{object("data"), ""},
		{object("data", "gone", "alive"), ""},
		{object("data", "circle"), ""},
		{object("another"), "was deleted"},
		{replaced, "was deleted"},
		{terminating, "is being deleted"},
		{object("data", "gone"), "collected as garbage"},
		{object("data", "doomed"), "collected as garbage"},
		{object("data", "replaced"), "collected as garbage"},
	} {
		c := fake.NewClientBuilder().WithObjects(owners...).WithObjects(&corev1.PersistentVolumeClaim{ObjectMeta: tc.now}).Build()
		_, err := judgeClaims(t.Context(), c, []traffic.MemberVolume{{Pod: "db-0", Claim: &corev1.PersistentVolumeClaim{ObjectMeta: object("data")}}})
		if tc.harm == "" {
			assert.NoError(t, err)
			continue
		}
		assert.True(t, sdk.IsViolation(err), tc.now)
		assert.ErrorContains(t, err, tc.harm)
	}
	_, err := judgeClaims(t.Context(), nil, nil)
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, err))
}

func TestAClaimThatIsSweptUpLaterIsNotRetained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: object("data")}
		c := fake.NewClientBuilder().WithObjects(claim.DeepCopy()).Build()
		time.AfterFunc(15*time.Second, func() { assert.NoError(t, c.Delete(t.Context(), claim.DeepCopy())) })
		_, err := judgeClaimsForAWhile(t.Context(), c, []traffic.MemberVolume{{Pod: "db-0", Claim: claim}})
		assert.True(t, sdk.IsViolation(err), err)
	})
}

func TestOnlyTheSecretsThatWentArePutBack(t *testing.T) {
	kept := corev1.Secret{ObjectMeta: object("kept")}
	went := corev1.Secret{ObjectMeta: object("went", "gone"), Data: map[string][]byte{"key": []byte("value")}}
	c := fake.NewClientBuilder().WithObjects(kept.DeepCopy()).Build()
	require.NoError(t, restoreSecrets(t.Context(), c, []corev1.Secret{kept, went}))
	var now corev1.Secret
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(&went), &now))
	assert.Equal(t, went.Data, now.Data)
	assert.Empty(t, now.OwnerReferences)
}
