package rolling

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/internal/scenariotest"
	"github.com/assay/assay/scenarios/internal/steps/traffic"
	"github.com/assay/assay/scenarios/sdk"
)

// idle is an operator that says that it is done, and changes nothing.
type idle struct {
	sdk.Fixture
	api client.WithWatch
}

func (f idle) Client() client.WithWatch { return f.api }
func (idle) Namespace() string          { return "" }

func (idle) Start(context.Context, string, sdk.Args) (sdk.Operation, error) {
	return scenariotest.Operation(func(context.Context) error { return nil }), nil
}

// refusing answers every eviction alike.
type refusing struct {
	sdk.Fixture
	answer error
}

func (f refusing) Evict(context.Context, *sdk.Database, sdk.Member) (sdk.Fault, error) {
	return nil, f.answer
}

func idleRun(pods ...*corev1.Pod) run {
	api, db := fake.NewClientBuilder(), &sdk.Database{}
	for _, pod := range pods {
		api.WithObjects(pod)
		db.Members = append(db.Members, sdk.Member{Pod: pod.Name, PodUID: pod.UID, Container: "mongod"})
	}
	recorder := sdk.NewRecorder("rolling", scenariotest.Healthy{}, func(string) {})
	return run{&traffic.Session{T: &sdk.T{Fixture: idle{api: api.Build()}, Recorder: recorder}, DB: db}}
}

func TestAChangeThatMissesAMemberFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newer := func(pod *corev1.Pod) { pod.Spec.Containers[0].Image = "newer" }
		r := idleRun(member("a", "1"), member("b", "2", newer), member("c", "2", newer))
		op, _ := r.Start(t.Context(), sdk.OpChangeImage, r.Args)
		_, err := r.finish(t.Context(), op, change{"it", func(c corev1.Container) bool { return c.Image == "newer" }})
		require.ErrorContains(t, err, "[b c] have it and [a] do not")
		assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, err))
	})
}

func TestOnlyTheDatabasesRefusalBlocksADrain(t *testing.T) {
	for answer, want := range map[error]evidence.Verdict{
		apierrors.NewTooManyRequests("it would violate the budget", 0):           evidence.Fail,
		apierrors.NewInternalError(errors.New("more than one budget")):           evidence.Fail,
		apierrors.NewForbidden(corev1.Resource("pods"), "a", errors.New("RBAC")): evidence.Inconclusive,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := idleRun(member("a", "1"), member("b", "1"), member("c", "1"))
			r.Fixture = refusing{r.Fixture, answer}
			_, refusals, err := r.evictAll(t.Context())
			assert.Equal(t, want, scenariotest.VerdictOf(t, judgeBlocked(err, refusals, false)), err)
			assert.Equal(t, want == evidence.Fail, errors.Is(judgeBlocked(err, refusals, true), errors.ErrUnsupported), err)
		})
	}
}

func TestAPodThatStaysStuckFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := idleRun(member("a", "1"), member("b", "1"), member("c", "2", unpullable))
		assert.Equal(t, evidence.Fail, scenariotest.VerdictOf(t, r.awaitUnstuck(t.Context())))
	})
}

func TestARestartedMemberMustComeBackOnTheGoodImage(t *testing.T) {
	victim := sdk.Member{Pod: "b", Container: "mongod", ContainerID: "b1"}
	with := func(b *corev1.Pod) error {
		return judgeComeback([]*corev1.Pod{member("a", "1"), b, member("c", "2", unpullable)}, victim)
	}
	require.NoError(t, with(member("b", "1", restarted)))
	require.NoError(t, with(member("b", "2")))
	assert.Equal(t, evidence.Inconclusive, scenariotest.VerdictOf(t, with(member("b", "1"))), "the kill does not show yet")
	assert.True(t, sdk.IsViolation(with(member("b", "2", unpullable))))
}

type version = engine.Version

func TestAnEngineWhoseMajorsDoNotMixIsUpgradedByAMinorVersion(t *testing.T) {
	to := func(major, minor int) error {
		return judgeUpgrade([]version{{Major: 17, Minor: 9}}, []version{{Major: major, Minor: minor}}, false)
	}
	require.NoError(t, to(17, 10))
	require.ErrorContains(t, to(17, 9), "not an older minor version")
	require.ErrorIs(t, to(18, 10), errNotRolled)
}

func TestVersions(t *testing.T) {
	of := []sdk.Member{{Pod: "a"}, {Pod: "b"}}
	old, behind, raised := version{Major: 7, Compatibility: "7.0"}, version{Major: 8, Compatibility: "7.0"}, version{Major: 8, Compatibility: "8.0"}
	require.NoError(t, judgeUpgrade([]version{old, old}, []version{behind, raised}, true))
	require.ErrorContains(t, judgeUpgrade([]version{raised}, []version{raised}, true), "not an older major version")
	require.NoError(t, judgeCompatibility(of, []version{raised, raised}))
	require.ErrorContains(t, judgeCompatibility(of, []version{raised, behind}), "b runs 8.0 with feature compatibility 7.0")
	require.Error(t, judgeCompatibility(of, []version{raised, {Major: 8, Compatibility: "8.0", Target: "7.0"}}))
}

func TestVolumes(t *testing.T) {
	volume := func(pod, capacity string) traffic.MemberVolume {
		return traffic.MemberVolume{Pod: pod, Claim: &corev1.PersistentVolumeClaim{
			Spec:   corev1.PersistentVolumeClaimSpec{StorageClassName: new("class")},
			Status: corev1.PersistentVolumeClaimStatus{Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(capacity)}},
		}}
	}
	volumes := []traffic.MemberVolume{volume("a", "1Gi"), volume("b", "1500Mi")}
	classes := []storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "class"}}}
	_, err := largerSize(volumes, classes)
	require.ErrorIs(t, err, errors.ErrUnsupported)

	classes[0].AllowVolumeExpansion = new(true)
	size, err := largerSize(volumes, classes)
	require.NoError(t, err)
	require.Equal(t, "2Gi", size.String())
	of := []sdk.Member{{Pod: "a"}, {Pod: "b"}}
	require.ErrorContains(t, judgeCapacity(of, append(volumes, volume("a", "2Gi")), *size), "no PVC of b")
	require.NoError(t, judgeCapacity(of, append(volumes, volume("a", "2Gi"), volume("b", "3Gi")), *size))
}
