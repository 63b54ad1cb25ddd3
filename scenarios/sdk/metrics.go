package sdk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/assay/assay/internal/engine/mongodb/mongoclient"
	"github.com/assay/assay/internal/host/httpcall"
)

const maxMetricsSize = 16 << 20

// Inserts reads a member's insert counter once. The database must have Metrics.
func (db *Database) Inserts(ctx context.Context, m Member) (float64, error) {
	trust := db.Metrics.CA
	if trust == nil {
		trust = db.CA
	}
	transport := &http.Transport{DialContext: db.Dialer.DialContext, TLSClientConfig: mongoclient.TLSConfig(trust, db.Metrics.ClientCertificate), DisableKeepAlives: true}
	page, err := httpcall.Request{URL: m.MetricsURL, Authorization: db.Metrics.Authorization, Limit: maxMetricsSize}.Do(ctx, &http.Client{Transport: transport})
	if err != nil {
		return 0, err
	}
	return db.Metrics.sum(bytes.NewReader(page))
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
