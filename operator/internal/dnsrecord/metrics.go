package dnsrecord

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
)

// Each owner has a series of its own. Counts could not be joined across clusters, and an orphan
// would hide behind a record that has no entries.
var (
	seenDesc = prometheus.NewDesc("assay_dns_owner_seen", "1 for each owner that has entries under a root domain.",
		[]string{"root_domain", "owner"}, nil)
	aliveDesc = prometheus.NewDesc("assay_dns_owner_alive", "1 for each DNSRecord that is not being deleted.",
		[]string{"root_domain", "owner", "record"}, nil)
)

// collector reads the cache at each scrape, so a deleted record leaves no series behind.
type collector struct {
	cache client.Reader
}

// Describe implements prometheus.Collector.
func (collector) Describe(out chan<- *prometheus.Desc) {
	out <- seenDesc
	out <- aliveDesc
}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var list v1alpha1.DNSRecordList
	if err := c.cache.List(ctx, &list); err != nil {
		out <- prometheus.NewInvalidMetric(seenDesc, err)
		return
	}
	type sighting struct{ root, owner string }
	seen := map[sighting]bool{}
	for i := range list.Items {
		r := &list.Items[i]
		if r.DeletionTimestamp.IsZero() {
			out <- prometheus.MustNewConstMetric(aliveDesc, prometheus.GaugeValue, 1, r.Spec.RootDomain, string(r.UID), r.Namespace+"/"+r.Name)
		}
		for _, owner := range r.Status.DomainOwners {
			seen[sighting{r.Spec.RootDomain, owner}] = true
		}
	}
	for s := range seen {
		out <- prometheus.MustNewConstMetric(seenDesc, prometheus.GaugeValue, 1, s.root, s.owner)
	}
}
