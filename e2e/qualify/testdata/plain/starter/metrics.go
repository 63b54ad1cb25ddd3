package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// serveMetrics has a CA of its own, and two ways in: a password, or a token with a client's certificate.
func serveMetrics() error {
	clients, own, err := identity("metrics.pem")
	if err != nil {
		return err
	}
	phrase := os.Getenv("METRICS_PHRASE")
	http.HandleFunc("/by-password", metricsIf(func(r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		return user == "scraper" && password == phrase
	}))
	http.HandleFunc("/by-token", metricsIf(func(r *http.Request) bool {
		return r.Header.Get("Authorization") == "Bearer "+phrase && len(r.TLS.VerifiedChains) > 0
	}))
	server := &http.Server{Addr: ":9443", TLSConfig: &tls.Config{Certificates: own, ClientCAs: clients, ClientAuth: tls.VerifyClientCertIfGiven}}
	return server.ListenAndServeTLS("", "")
}

func metricsIf(admitted func(*http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !admitted(r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var status struct{ Opcounters, OpcountersRepl struct{ Insert int64 } }
		if err := connected(r.Context(), &root, func(ctx context.Context, c *mongo.Client) error {
			return c.Database("admin").RunCommand(ctx, bson.D{{Key: "serverStatus", Value: 1}}).Decode(&status)
		}); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_, _ = fmt.Fprintln(w, "inserts_total", status.Opcounters.Insert+status.OpcountersRepl.Insert)
	}
}
