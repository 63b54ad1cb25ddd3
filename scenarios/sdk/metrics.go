package sdk

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/assay/assay/internal/engine/mongodb"
)

const maxMetricsSize = 16 << 20

// Inserts reads a member's insert counter once. The database must have Metrics.
func (db *Database) Inserts(ctx context.Context, m Member) (float64, error) {
	client := db.metricsClient()
	defer client.CloseIdleConnections()
	return db.Metrics.scrape(ctx, client, m.MetricsURL)
}

func (db *Database) metricsClient() *http.Client {
	trust := db.Metrics.CA
	if trust == nil {
		trust = db.CA
	}
	return &http.Client{Transport: &http.Transport{DialContext: db.Dialer.DialContext, TLSClientConfig: mongodb.TLSConfig(trust, db.Metrics.ClientCertificate)}}
}

func (m *Metrics) scrape(ctx context.Context, client *http.Client, url string) (float64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	if m.Authorization != "" {
		req.Header.Set("Authorization", m.Authorization)
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s answered %s", url, resp.Status)
	}
	return m.sum(io.LimitReader(resp.Body, maxMetricsSize))
}

func (m *Metrics) sum(page io.Reader) (float64, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(page)
	if err != nil {
		return 0, err
	}
	total, found := 0.0, false
	for _, name := range m.Inserts {
		for _, series := range families[name].GetMetric() {
			if m.selects(series) {
				total += series.GetCounter().GetValue() + series.GetUntyped().GetValue() + series.GetGauge().GetValue()
				found = true
			}
		}
	}
	if !found {
		return 0, fmt.Errorf("no series of %v among %d metrics", m.Inserts, len(families))
	}
	return total, nil
}

func (m *Metrics) selects(series *dto.Metric) bool {
	for name, value := range m.Labels {
		if !slices.ContainsFunc(series.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == name && l.GetValue() == value }) {
			return false
		}
	}
	return true
}
