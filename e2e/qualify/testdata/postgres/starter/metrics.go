package main

import (
	"fmt"
	"net/http"

	"github.com/jackc/pgx/v5/pgconn"
)

func serveMetrics(w http.ResponseWriter, r *http.Request) {
	counter := "tup_inserted"
	if planted("counts-reads") {
		counter = "tup_returned"
	}
	conn, err := pgconn.Connect(r.Context(), local)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer conn.Close(r.Context())
	row, err := firstRow(r.Context(), conn, "SELECT coalesce(sum("+counter+"), 0) FROM pg_stat_database WHERE datname = 'shop'")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	_, _ = fmt.Fprintln(w, "inserts_total", row[0])
}
