package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
)

// markOrphaned says of a finished backup that its database is gone. It stays as restorable as it was.
func (s *shared) markOrphaned(ctx context.Context, b *v1alpha1.MongoDBBackup) error {
	status := &b.Status
	if !status.Phase.Final() || status.DatabaseUID == "" || !b.DeletionTimestamp.IsZero() || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionOrphaned) {
		return nil
	}
	if db, err := s.findDatabase(ctx, b, status.DatabaseUID); err != nil || db != nil {
		return err
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionOrphaned, Status: metav1.ConditionTrue, ObservedGeneration: b.Generation, Reason: reasonDatabaseGone,
		Message: fmt.Sprintf("database %s with UID %s is gone", b.Spec.Database, status.DatabaseUID),
	})
	return client.IgnoreNotFound(s.guard.Client.Status().Update(ctx, b))
}

var (
	orphanLabels       = []string{"namespace", "name", "database"}
	orphanedBackupDesc = prometheus.NewDesc("assay_backup_orphaned", "Whether the backup's database is gone.", orphanLabels, nil)
	orphanedPlanDesc   = prometheus.NewDesc("assay_backup_plan_orphaned", "Whether the plan has stopped because its database is gone.", orphanLabels, nil)
)

func orphanCollector(cache client.Reader) control.Collector {
	return control.Collector{Descs: []*prometheus.Desc{orphanedBackupDesc, orphanedPlanDesc}, Read: func(ctx context.Context, gauge control.Gauge) error {
		var backups v1alpha1.MongoDBBackupList
		var plans v1alpha1.MongoDBBackupPlanList
		if err := errors.Join(cache.List(ctx, &backups), cache.List(ctx, &plans)); err != nil {
			return err
		}
		report := func(desc *prometheus.Desc, obj client.Object, conditions []metav1.Condition) {
			value := 0.0
			if meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionOrphaned) {
				value = 1
			}
			gauge(desc, value, obj.GetNamespace(), obj.GetName(), databaseOf(obj))
		}
		for i := range backups.Items {
			report(orphanedBackupDesc, &backups.Items[i], backups.Items[i].Status.Conditions)
		}
		for i := range plans.Items {
			report(orphanedPlanDesc, &plans.Items[i], plans.Items[i].Status.Conditions)
		}
		return nil
	}}
}
