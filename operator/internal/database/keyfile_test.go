package database

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assay/assay/operator/internal/objects"
)

// mountedKeyfile is the key that a member would start with now.
func (w *world) mountedKeyfile() string {
	w.t.Helper()
	set := &appsv1.StatefulSet{}
	require.True(w.t, w.has("db", set))
	volumes := set.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == "keyfile" })
	return string(w.secret(volumes[i].Secret.SecretName).Data["keyfile"])
}

func TestAChangedKeyfileWaitsUntilAllMembersRestart(t *testing.T) {
	w := newWorld(t, newDB("a"))
	w.reconcile()
	old, secret := w.mountedKeyfile(), w.secret("db-keyfile")
	secret.Data["keyfile"] = []byte("changed")
	require.NoError(t, w.Update(t.Context(), secret))
	w.reconcile()
	require.Equal(t, old, w.mountedKeyfile())
	require.Equal(t, "KeyfileChanged", w.ready().Reason)

	orphan := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: "db-0", Labels: objects.MemberLabels(w.db())}}
	orphan.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	require.NoError(t, w.Create(t.Context(), orphan))
	require.NoError(t, w.DeleteAllOf(t.Context(), &appsv1.StatefulSet{}))
	w.reconcile()
	require.Equal(t, old, w.mountedKeyfile(), "a member has outlived its StatefulSet")

	require.NoError(t, w.Delete(t.Context(), orphan))
	require.NoError(t, w.DeleteAllOf(t.Context(), &appsv1.StatefulSet{}))
	w.reconcile()
	require.Equal(t, "changed", w.mountedKeyfile())
	require.NotEqual(t, "KeyfileChanged", w.ready().Reason)
}

func TestADatabaseFromBeforeTheMembersCopyKeepsItsKeyfile(t *testing.T) {
	w := newWorld(t, newDB("a"))
	w.reconcile()
	old := w.mountedKeyfile()
	require.NoError(t, w.Delete(t.Context(), w.secret("db-member-keyfile")))
	w.reconcile()
	require.Equal(t, old, w.mountedKeyfile())
	require.Equal(t, "Waiting", w.ready().Reason)
}
