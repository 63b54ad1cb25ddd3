package backup

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/assay/assay/operator/api/v1alpha1"
)

func TestABackupAndItsPlanSayWhenTheirDatabaseIsGone(t *testing.T) {
	w := newWorld(t)
	b := w.backup()
	w.attempt(b, "")
	plan := &v1alpha1.MongoDBBackupPlan{ObjectMeta: named("plan"), Spec: v1alpha1.MongoDBBackupPlanSpec{Database: "db", Schedule: "@daily", Suspend: true}}
	w.add(plan)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(orphanCollector(w))
	requireOrphaned := func(want float64) {
		w.settle(b)
		w.settle(plan)
		require.Equal(t, want == 1, meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionOrphaned))
		families, err := registry.Gather()
		require.NoError(t, err)
		require.Len(t, families, 2)
		for _, family := range families {
			require.Equal(t, want, family.GetMetric()[0].GetGauge().GetValue(), family.GetName())
		}
	}
	requireOrphaned(0)

	namesake := w.db()
	require.NoError(t, w.Delete(t.Context(), namesake))
	namesake.UID, namesake.ResourceVersion = "namesake", ""
	w.add(namesake)
	requireOrphaned(1)
	require.Equal(t, v1alpha1.Completed, b.Status.Phase)
	require.Len(t, w.keys(b.Status.Location.Path), 2)
}
