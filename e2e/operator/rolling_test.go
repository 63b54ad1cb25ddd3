//go:build e2e

package operator_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/engine/workload"
	"github.com/assay/assay/scenarios"
)

var members = client.MatchingLabels{"app.kubernetes.io/component": "member"}

func TestAChangedLimitAndImageRollOneMemberAtATime(t *testing.T) {
	t.Parallel()
	s, args := newStage(t), scenarios.Args{Name: "db", Members: 3}
	s.create(args)
	db := s.database(args)
	s.looksAsPromised()
	load, err := workload.Start(t.Context(), mongodb.Histories{Options: db.Options(db.Application), Database: db.Name}, workload.Config{Clients: 1})
	require.NoError(t, err)
	defer load.Close()
	fewestUp := s.countMembersUp()

	s.patch(`{"resources":{"limits":{"memory":"1100Mi"}}}`)
	s.await("db", ready)
	for _, pod := range s.pods(s.Namespace(), members) {
		assert.Equal(t, "1100Mi", pod.Spec.Containers[0].Resources.Limits.Memory().String())
	}
	// The lab's registry serves an image under any name.
	_, digest, _ := strings.Cut(s.Image("database"), "@")
	image := "assay.internal/renamed@" + digest
	s.patch(`{"image":%q}`, image)
	s.await("db", ready)
	for _, pod := range s.pods(s.Namespace(), members) {
		assert.Equal(t, image, pod.Spec.Containers[0].Image)
	}

	require.Equal(t, 2, fewestUp())
	require.NoError(t, scenarios.Await(t.Context(), "writes", patience, load.AwaitConfirmed))
	lost := check.NoLostWrites(load.Finish(t.Context(), db.Hosts()))
	require.Equal(t, evidence.Pass, lost.Verdict, lost.Observed)
	require.Subset(t, s.events(), []string{"RestartPod", "StepDown"})
}

// countMembersUp follows every version of the members' pods until its result is asked for.
func (s stage) countMembersUp() (fewest func() int) {
	ctx, stop := context.WithCancel(s.t.Context())
	feed, err := kube.FollowEvery[*corev1.Pod](ctx, s.Client(), &corev1.PodList{}, client.InNamespace(s.Namespace()), members)
	require.NoError(s.t, err)
	least, down, ended := len(feed.Initial), map[string]bool{}, make(chan error, 1)
	go func() {
		ended <- feed.Each(func(c kube.Change[*corev1.Pod]) {
			down[c.Object.Name] = true
			if !c.Deleted && c.Object.DeletionTimestamp == nil && slices.ContainsFunc(c.Object.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
			}) {
				delete(down, c.Object.Name)
			}
			least = min(least, len(feed.Initial)-len(down))
		})
	}()
	return func() int {
		stop()
		require.ErrorIs(s.t, <-ended, context.Canceled)
		return least
	}
}

// looksAsPromised checks what a user sees of a ready database of three members.
func (s stage) looksAsPromised() {
	t, nodes := s.t, map[string]bool{}
	for _, pod := range s.pods(s.Namespace(), members) {
		nodes[pod.Spec.NodeName] = true
	}
	assert.Len(t, nodes, 2, "spread over the nodes")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: s.meta("db")}
		require.NoError(c, s.Client().Get(t.Context(), client.ObjectKeyFromObject(budget), budget))
		assert.EqualValues(c, 2, budget.Status.DesiredHealthy)
		assert.EqualValues(c, 1, budget.Status.DisruptionsAllowed)
	}, patience, tick)

	printed, err := connect(t).Clientset.Discovery().RESTClient().Get().AbsPath("/apis/db.assay.internal/v1alpha1/namespaces", s.Namespace(), "mongodbs").
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(t.Context())
	require.NoError(t, err)
	var table metav1.Table
	require.NoError(t, json.Unmarshal(printed, &table))
	assert.Equal(t, []any{"db", 3.0, 3.0, "db-0", "True"}, table.Rows[0].Cells[:5])
}
