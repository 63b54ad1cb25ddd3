package dnsrecord

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/control"
)

// Each owner has a series of its own. Counts could not be joined across clusters, and an orphan
// would hide behind a record that has no entries.
var (
	seenDesc = prometheus.NewDesc("assay_dns_owner_seen", "1 for each owner that has entries under a root domain.",
		[]string{"root_domain", "owner"}, nil)
	aliveDesc = prometheus.NewDesc("assay_dns_owner_alive", "1 for each DNSRecord that is not being deleted.",
		[]string{"root_domain", "owner", "record"}, nil)
)

func collector(cache client.Reader) control.Collector {
	return control.Collector{Descs: []*prometheus.Desc{seenDesc, aliveDesc}, Read: func(ctx context.Context, gauge control.Gauge) error {
		var list v1alpha1.DNSRecordList
		if err := cache.List(ctx, &list); err != nil {
			return err
		}
		type sighting struct{ root, owner string }
		seen := map[sighting]bool{}
		for i := range list.Items {
			r := &list.Items[i]
			if r.DeletionTimestamp.IsZero() {
				gauge(aliveDesc, 1, r.Spec.RootDomain, string(r.UID), r.Namespace+"/"+r.Name)
			}
			for _, owner := range r.Status.DomainOwners {
				seen[sighting{r.Spec.RootDomain, owner}] = true
			}
		}
		for s := range seen {
			gauge(seenDesc, 1, s.root, s.owner)
		}
		return nil
	}}
}
