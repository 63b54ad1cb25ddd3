package control

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestPodsGetTheirNamespacesIDsOnlyOnOpenShift(t *testing.T) {
	live := fake.NewClientBuilder().WithObjects(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "both", Annotations: map[string]string{userRange: "1000650000/10000", groupRange: "5000-5999,7000/10"}}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "users", Annotations: map[string]string{userRange: "1000650000/10000"}}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "new"}},
	).Build()
	security := schema.GroupVersion{Group: "security.openshift.io", Version: "v1"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{security})
	assign := func(namespace string) ([2]int64, error) {
		users, err := FindUsers(mapper, live)
		require.NoError(t, err)
		ids := &corev1.PodSecurityContext{RunAsUser: new(int64(1)), FSGroup: new(int64(1))}
		err = users.Assign(t.Context(), namespace, &corev1.PodSpec{SecurityContext: ids})
		return [2]int64{*ids.RunAsUser, *ids.FSGroup}, err
	}
	ids, err := assign("both")
	require.NoError(t, err)
	require.Equal(t, [2]int64{1, 1}, ids)

	mapper.Add(security.WithKind("SecurityContextConstraints"), meta.RESTScopeRoot)
	for namespace, want := range map[string][2]int64{"both": {1000650000, 5000}, "users": {1000650000, 1000650000}} {
		ids, err := assign(namespace)
		require.NoError(t, err)
		require.Equal(t, want, ids)
	}
	_, err = assign("new")
	require.ErrorContains(t, err, userRange)
}
