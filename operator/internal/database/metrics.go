package database

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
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

// collector reads the cache at each scrape, so a deleted database leaves no series behind.
type collector struct {
	cache client.Reader
}

// Describe implements prometheus.Collector.
func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{readyDesc, wantedDesc, healthyDesc, expiryDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var list v1alpha1.MongoDBList
	if err := c.cache.List(ctx, &list); err != nil {
		out <- prometheus.NewInvalidMetric(readyDesc, err)
		return
	}
	for i := range list.Items {
		db := &list.Items[i]
		gauge := func(desc *prometheus.Desc, value float64) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, db.Namespace, db.Name)
		}
		ready := 0.0
		if db.Status.ObservedGeneration == db.Generation && meta.IsStatusConditionTrue(db.Status.Conditions, v1alpha1.ConditionReady) {
			ready = 1
		}
		gauge(readyDesc, ready)
		gauge(wantedDesc, float64(db.Spec.Members))
		gauge(healthyDesc, float64(db.Status.ReadyMembers))
		if db.Status.TLS != nil {
			gauge(expiryDesc, float64(db.Status.TLS.NotAfter.Unix()))
		}
	}
}
