//go:build e2e

package operator_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/operator/deploy"
	"github.com/assay/assay/scenarios"
)

const system = "assay-system"

// TestTheStockManifestsServeAllNamespaces is not parallel: its operator would act on every test's databases.
func TestTheStockManifestsServeAllNamespaces(t *testing.T) {
	// The fixture's own operator is needed only to let the namespace go.
	s, args := stageFor(t, scenarios.Scenario{StartsOperator: true}), scenarios.Args{Name: "db", Members: 1}
	manifests := bytes.ReplaceAll(deploy.Install(), []byte("assay.internal/assay-operator:dev"), []byte(s.Image("operator")))
	objects, err := subject.ParseManifests(bytes.Replace(manifests, []byte("replicas: 1"), []byte("replicas: 2"), 1))
	require.NoError(t, err)
	for _, o := range objects {
		require.NoError(t, s.Client().Create(t.Context(), o))
	}
	defer func() {
		for _, o := range slices.Backward(objects) {
			assert.NoError(t, s.Client().Delete(t.Context(), o))
		}
		assert.NoError(t, kube.Until(t.Context(), s.Client(), &corev1.PodList{}, func(pods map[string]*corev1.Pod) bool { return len(pods) == 0 }, client.InNamespace(system)))
		assert.NoError(t, s.StartOperator(t.Context()))
	}()

	s.create(args)
	s.await("db", ready)
	leader := s.leader()
	require.Contains(t, s.get("http://"+leader.Status.PodIP+":8080/metrics"), `assay_mongodb_ready{name="db",namespace="`+s.Namespace()+`"} 1`)

	require.NoError(t, s.Client().Delete(t.Context(), &leader))
	s.patch(`{"tls":{"leafGeneration":1}}`)
	require.EqualValues(t, 1, s.await("db", ready).Status.TLS.LeafGeneration)
	require.NotEqual(t, leader.UID, s.leader().UID)

	for _, request := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Resource: "pods", Subresource: "exec"},
		{Verb: "delete", Resource: "persistentvolumes"},
		{Verb: "delete", Group: "db.assay.internal", Resource: "mongodbs"},
		{Verb: "create", Group: "rbac.authorization.k8s.io", Resource: "rolebindings"},
		{Verb: "get", Resource: "nodes"},
	} {
		assert.False(t, s.operatorMay(request), "%+v", request)
	}
	assert.True(t, s.operatorMay(authorizationv1.ResourceAttributes{Verb: "create", Group: "apps", Resource: "statefulsets"}))
}

// leader returns the running pod that holds the lease.
func (s stage) leader() (leader corev1.Pod) {
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var lease coordinationv1.Lease
		require.NoError(c, s.Client().Get(s.t.Context(), client.ObjectKey{Namespace: system, Name: "assay-operator"}, &lease))
		pods := s.pods(system, nil)
		i := slices.IndexFunc(pods, func(p corev1.Pod) bool {
			return p.DeletionTimestamp == nil && p.Status.PodIP != "" && string(p.UID) == *lease.Spec.HolderIdentity
		})
		require.GreaterOrEqual(c, i, 0)
		leader = pods[i]
	}, patience, tick)
	return leader
}

// get fetches a page from the probe pod.
func (s stage) get(url string) string {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	require.NoError(s.t, err)
	response, err := (&http.Transport{DialContext: s.DialContext, DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return string(page)
}

func (s stage) operatorMay(request authorizationv1.ResourceAttributes) bool {
	request.Namespace = s.Namespace()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:" + system + ":assay-operator", ResourceAttributes: &request,
	}}
	require.NoError(s.t, s.Client().Create(s.t.Context(), review))
	return review.Status.Allowed
}
