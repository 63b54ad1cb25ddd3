package scenarios

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

const (
	// monitoredWrites is more than a counter of seconds could reach while the check waits.
	monitoredWrites = 50
	maxMetricsSize  = 16 << 20
)

func checkMonitoring(ctx context.Context, t *T, db *Database) {
	expected := fmt.Sprintf("every member's insert counter grows by at least the %d documents written, and not with as many reads", monitoredWrites)
	t.Check(ctx, "monitoring.live", expected, func() (string, error) {
		if db.Metrics == nil {
			return "", fmt.Errorf("%w: the profile has no database.metrics", errors.ErrUnsupported)
		}
		before, err := stillUnderReads(ctx, db)
		if err != nil {
			return "", err
		}
		if err := withClient(ctx, db.Options(db.Application), func(c *mongo.Client) error {
			// One by one, since a secondary counts a replicated batch as one operation.
			for range monitoredWrites {
				if _, err := c.Database(db.Name).Collection("monitored").InsertOne(ctx, bson.D{}); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return "", fmt.Errorf("writing: %w", err)
		}
		after, err := awaitInserts(ctx, db, before, monitoredWrites)
		return fmt.Sprintf("the members' counters went from %v to %v", before, after), err
	})
}

// stillUnderReads is the control: a counter of commands or queries would grow with the writes too. It
// returns the counters after the reads.
func stillUnderReads(ctx context.Context, db *Database) ([]float64, error) {
	before, err := awaitInserts(ctx, db, make([]float64, len(db.Members)), 0)
	if err != nil {
		return nil, err
	}
	if err := db.onEachMember(ctx, db.Application, func(_ int, c *mongo.Client) (err error) {
		for i := 0; i < monitoredWrites && err == nil; i++ {
			err = errors.Join(ping(ctx, c.Database(db.Name)), readAny(ctx, c.Database(db.Name)))
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("reading: %w", err)
	}
	after, err := awaitInserts(ctx, db, before, 0)
	if err != nil {
		return nil, err
	}
	return after, db.eachMember(func(i int, _ Member) error { return stoodStill(before[i], after[i]) })
}

// stoodStill allows for an earlier write that reached a secondary late.
func stoodStill(from, to float64) error {
	if to-from >= monitoredWrites {
		return Violation("the counter went from %v to %v with no insert", from, to)
	}
	return nil
}

// awaitInserts returns each member's counter once it has grown by so much.
func awaitInserts(ctx context.Context, db *Database, from []float64, by float64) ([]float64, error) {
	client := db.metricsClient()
	defer client.CloseIdleConnections()
	counts := make([]float64, len(db.Members))
	return counts, db.eachMember(func(i int, m Member) error {
		return Await(ctx, "its metrics", patience, func(ctx context.Context) (err error) {
			if counts[i], err = db.Metrics.scrape(ctx, client, m.MetricsURL); err != nil {
				return err
			}
			return grewBy(from[i], counts[i], by)
		})
	})
}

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
	return &http.Client{Transport: &http.Transport{DialContext: db.Dialer.DialContext, TLSClientConfig: tlsClient(trust, db.Metrics.ClientCertificate)}}
}

func grewBy(from, to, by float64) error {
	if to >= from+by { // false for NaN
		return nil
	}
	return fmt.Errorf("the counter went from %v to %v after %v inserts", from, to, by)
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
