//go:build e2e

package rolling

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/assay/assay/internal/testkit/pgtest"
	"github.com/assay/assay/scenarios/sdk"
)

func TestAPostgreSQLServerMayBeDownInAContainerThatRuns(t *testing.T) {
	c := pgtest.Start(t, pgtest.Options{Replicas: 2})
	var pods []*corev1.Pod
	for _, s := range c.Servers {
		pod := member(s.Name, "1")
		pod.Status.PodIP = s.IP
		pods = append(pods, pod)
	}
	db := c.Database()
	db.Members[0].Container = pods[0].Spec.Containers[0].Name
	stopLast := func(meanwhile func()) error {
		w := newWatch(t.Context(), db)
		require.NoError(t, w.begin(pods))
		meanwhile()
		w.see(pods[2], true)
		_, err := w.judge()
		return err
	}
	require.NoError(t, stopLast(func() {}))
	err := stopLast(c.Servers[1].Stop)
	assert.True(t, sdk.IsViolation(err), err)
}
