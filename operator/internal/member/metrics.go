package member

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/assay/assay/operator/internal/replset"
)

const scrapeTimeout = 5 * time.Second

type opCounters struct {
	Insert, Query, Update, Delete, Getmore, Command float64
}

// serverStatus is the part of that command's reply that becomes metrics.
type serverStatus struct {
	Uptime      float64
	Ops         opCounters `bson:"opcounters"`
	Replicated  opCounters `bson:"opcountersRepl"`
	Connections struct{ Current float64 }
	Mem         struct{ Resident float64 }
	Repl        replset.Hello
	Security    struct {
		Expiry time.Time `bson:"SSLServerCertificateExpirationDate"`
	}
}

// monitor reads serverStatus with the monitoring account, on each scrape.
type monitor struct {
	dir string

	mu     sync.Mutex
	client *mongo.Client
}

func metricsHandler(m *monitor) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Describe sends nothing, which makes this an unchecked collector.
func (*monitor) Describe(chan<- *prometheus.Desc) {}

// Collect reports only mongodb_up when mongod cannot be asked, never old or zero values.
func (m *monitor) Collect(out chan<- prometheus.Metric) {
	status, err := m.status()
	out <- gauge("mongodb_up", "Whether mongod answered this scrape.", oneIf(err == nil))
	if err != nil {
		slog.Warn("cannot read the server's status", "error", err)
		return
	}
	for _, metric := range status.metrics() {
		out <- metric
	}
}

func (m *monitor) status() (status serverStatus, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.client == nil {
		if m.client, err = m.dial(); err != nil {
			return status, err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	if err = replset.Run(ctx, m.client, bson.D{{Key: "serverStatus", Value: 1}}, &status); err != nil {
		// The next scrape reads the password again, in case it has changed.
		replset.Hangup(m.client)
		m.client = nil
	}
	return status, err
}

func (m *monitor) dial() (*mongo.Client, error) {
	username, usernameErr := os.ReadFile(filepath.Join(m.dir, replset.UsernameKey))
	password, passwordErr := os.ReadFile(filepath.Join(m.dir, replset.PasswordKey))
	if err := errors.Join(usernameErr, passwordErr); err != nil {
		return nil, err
	}
	return dialLocal(replset.Login(string(username), string(password)))
}

func (s serverStatus) metrics() []prometheus.Metric {
	metrics := []prometheus.Metric{
		prometheus.MustNewConstMetric(
			prometheus.NewDesc("mongodb_inserts_total", "Documents inserted by clients or by replication.", nil, nil),
			prometheus.CounterValue, s.Ops.Insert+s.Replicated.Insert),
		gauge("mongodb_uptime_seconds", "Time since mongod started.", s.Uptime),
		gauge("mongodb_connections", "Open incoming connections.", s.Connections.Current),
		gauge("mongodb_resident_memory_bytes", "Resident memory of mongod.", s.Mem.Resident*(1<<20)),
		gauge("mongodb_primary", "Whether this member is the primary.", oneIf(s.Repl.Primary)),
		gauge("mongodb_secondary", "Whether this member is a secondary.", oneIf(s.Repl.Secondary)),
		gauge("mongodb_certificate_expiry_timestamp_seconds", "When the served certificate expires.", float64(s.Security.Expiry.Unix())),
	}
	if last := s.Repl.LastWrite.Date; !last.IsZero() {
		metrics = append(metrics, gauge("mongodb_last_write_timestamp_seconds", "Time of the last write that this member has applied.", float64(last.Unix())))
	}
	desc := prometheus.NewDesc("mongodb_operations_total", "Operations by type and source.", []string{"source", "type"}, nil)
	for source, ops := range map[string]opCounters{"client": s.Ops, "replication": s.Replicated} {
		for kind, count := range map[string]float64{
			"insert": ops.Insert, "query": ops.Query, "update": ops.Update,
			"delete": ops.Delete, "getmore": ops.Getmore, "command": ops.Command,
		} {
			metrics = append(metrics, prometheus.MustNewConstMetric(desc, prometheus.CounterValue, count, source, kind))
		}
	}
	return metrics
}

func gauge(name, help string, value float64) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
