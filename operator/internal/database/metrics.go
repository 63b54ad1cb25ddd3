package database

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
)

var (
	readyDesc   = databaseDesc("assay_mongodb_ready", "Whether the database's latest spec is in effect.")
	wantedDesc  = databaseDesc("assay_mongodb_members_wanted", "Members in the spec.")
	healthyDesc = databaseDesc("assay_mongodb_members_healthy", "Members that are a healthy primary or secondary.")
	expiryDesc  = databaseDesc("assay_mongodb_certificate_expiry_timestamp_seconds", "When the certificate that all members were last seen to serve expires.")
)

func databaseDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"namespace", "name"}, nil)
}

func collector(cache client.Reader) control.Collector {
	return control.Collector{Descs: []*prometheus.Desc{readyDesc, wantedDesc, healthyDesc, expiryDesc}, Read: func(ctx context.Context, gauge control.Gauge) error {
		var list v1alpha1.MongoDBList
		if err := cache.List(ctx, &list); err != nil {
			return err
		}
		for i := range list.Items {
			db := &list.Items[i]
			ready := 0.0
			if db.Status.ObservedGeneration == db.Generation && meta.IsStatusConditionTrue(db.Status.Conditions, v1alpha1.ConditionReady) {
				ready = 1
			}
			gauge(readyDesc, ready, db.Namespace, db.Name)
			gauge(wantedDesc, float64(db.Spec.Members), db.Namespace, db.Name)
			gauge(healthyDesc, float64(db.Status.ReadyMembers), db.Namespace, db.Name)
			if db.Status.TLS != nil {
				gauge(expiryDesc, float64(db.Status.TLS.NotAfter.Unix()), db.Namespace, db.Name)
			}
		}
		return nil
	}}
}
