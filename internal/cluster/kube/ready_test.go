package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestAnUnreadyServerTakesOneLine(t *testing.T) {
	ask := func(status int, answer string) error {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, answer)
		}))
		defer server.Close()
		conn, err := Connect(&rest.Config{Host: server.URL})
		require.NoError(t, err)
		return Ready(t.Context(), conn.Clientset.Discovery().RESTClient())
	}
	require.NoError(t, ask(http.StatusOK, "ok"))
	require.EqualError(t, ask(http.StatusInternalServerError, "[+]ping ok\n[-]etcd failed: reason withheld\n[+]log ok\n[-]poststarthook/x failed: reason withheld\nreadyz check failed\n"),
		"/readyz fails on etcd, poststarthook/x")
	require.ErrorContains(t, ask(http.StatusBadGateway, "no upstream"), "no upstream")
}
