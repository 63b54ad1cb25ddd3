package dnsorphans

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/host/httpcall"
	"github.com/assay/assay/internal/orphan"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	metricSeen  = "assay_dns_owner_seen"
	metricAlive = "assay_dns_owner_alive"
)

// awaitDetected waits until status, the search and the operators' metrics, taken together, show just these orphans.
func (d *domain) awaitDetected(ctx context.Context, orphans []*dnsOwner, operators ...*sdk.T) error {
	return steps.Settle(ctx, "the orphans to be shown", steps.Settling, func(ctx context.Context) error {
		present, alive := d.expectedOwners(orphans)
		return errors.Join(d.judgeListed(ctx, present, alive), d.judgeShown(ctx, orphans, operators))
	})
}

// expectedOwners returns the owners that should be in the zone, and those of them that are no orphans.
func (d *domain) expectedOwners(orphans []*dnsOwner) (present, alive []*dnsOwner) {
	present = slices.DeleteFunc(d.owners(), func(o *dnsOwner) bool { return o.reclaimed })
	return present, slices.DeleteFunc(slices.Clone(present), func(o *dnsOwner) bool { return slices.Contains(orphans, o) })
}

// judgeListed returns nil if the zone holds the present owners' entries, and each lister lists just those owners.
func (d *domain) judgeListed(ctx context.Context, present, listers []*dnsOwner) error {
	zone, err := d.zone.Read(ctx)
	if err != nil {
		return err
	}
	return errors.Join(
		eachOwner(present, func(o *dnsOwner) error { return o.judgePublished(zone) }),
		eachOwner(listers, func(o *dnsOwner) error {
			listed, err := o.domainOwners(ctx)
			if err != nil {
				return err
			}
			return judgeOwners("status.domainOwners", listed, present)
		}))
}

func (d *domain) judgeShown(ctx context.Context, orphans []*dnsOwner, operators []*sdk.T) error {
	shown, err := scrapeOwners(ctx, operators)
	if err != nil {
		return err
	}
	report, err := d.scan(ctx)
	if err != nil {
		return err
	}
	present, alive := d.expectedOwners(orphans)
	return errors.Join(
		judgeOwners(metricSeen, shown.seen, present),
		judgeOwners(metricAlive, shown.alive, alive),
		judgeOwners("the search for orphans", dnsOwnersIn(report.Items), orphans))
}

// scan is the search of 'assay orphans', kept to the scenario's namespaces.
func (d *domain) scan(ctx context.Context) (*orphan.Report, error) {
	return orphan.Scan(ctx, orphan.Scope{
		Client: d.t.Client(), Dial: d.t.DialContext, OperatorNamespace: d.t.Companion(),
		Namespaces: []string{d.t.Namespace(), d.stranded.Namespace()},
	})
}

func dnsOwnersIn(items []orphan.Item) (ids []string) {
	for _, item := range items {
		if item.Kind == orphan.KindDNS {
			ids = append(ids, item.Owner.UID)
		}
	}
	return ids
}

func judgeOwners(what string, ids []string, want []*dnsOwner) error {
	var wanted []string
	for _, o := range want {
		wanted = append(wanted, o.id)
	}
	if !slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(wanted))) {
		return sdk.Violation("%s has %v, not %v", what, ids, want)
	}
	return nil
}

// ownerMetrics are the ids under the root domain that the metrics give.
type ownerMetrics struct{ seen, alive []string }

// scrapeOwners asks the port named metrics of each pod of the operators.
func scrapeOwners(ctx context.Context, operators []*sdk.T) (m ownerMetrics, err error) {
	for _, t := range operators {
		var pods corev1.PodList
		if err := t.Client().List(ctx, &pods, client.InNamespace(t.Companion()), client.MatchingLabels{kube.LabelRole: "operator"}); err != nil {
			return m, err
		}
		addresses := metricsAddresses(pods.Items)
		if len(addresses) == 0 {
			return m, errors.New("no running pod of the operator has a port named metrics")
		}
		for _, address := range addresses {
			if err := m.scrape(ctx, t, "http://"+address+"/metrics"); err != nil {
				return m, err
			}
		}
	}
	return m, nil
}

func metricsAddresses(pods []corev1.Pod) (addresses []string) {
	for _, pod := range pods {
		for _, c := range pod.Spec.Containers {
			for _, port := range c.Ports {
				if port.Name == "metrics" && pod.Status.PodIP != "" {
					addresses = append(addresses, net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(port.ContainerPort)))
				}
			}
		}
	}
	return addresses
}

func (m *ownerMetrics) scrape(ctx context.Context, t *sdk.T, url string) error {
	page, err := httpcall.Request{URL: url, Limit: 16 << 20}.Do(ctx, &http.Client{Transport: &http.Transport{DialContext: t.DialContext, DisableKeepAlives: true}})
	if err != nil {
		return err
	}
	return m.add(bytes.NewReader(page))
}

// add counts a series whatever its value, as the alert rule does.
func (m *ownerMetrics) add(page io.Reader) error {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(page)
	for name, ids := range map[string]*[]string{metricSeen: &m.seen, metricAlive: &m.alive} {
		for _, series := range families[name].GetMetric() {
			labels := map[string]string{}
			for _, l := range series.GetLabel() {
				labels[l.GetName()] = l.GetValue()
			}
			if labels["root_domain"] == rootDomain && !slices.Contains(*ids, labels["owner"]) {
				*ids = append(*ids, labels["owner"])
			}
		}
	}
	return err
}
