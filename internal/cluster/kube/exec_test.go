package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestAnExecTriesAWebSocketAndThenSPDY(t *testing.T) {
	upgrades := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upgrades <- r.Header.Get("Upgrade")
		http.Error(w, "not here", http.StatusForbidden)
	}))
	defer server.Close()
	conn, err := Connect(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	require.ErrorContains(t, conn.Exec(t.Context(), "a", "b", []string{"c"}, nil, io.Discard), "not here")
	require.Len(t, upgrades, 2)
	require.Equal(t, []string{"websocket", "SPDY/3.1"}, []string{<-upgrades, <-upgrades})
}
