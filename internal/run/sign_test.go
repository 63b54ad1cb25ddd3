package run

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/evidence"
	et "github.com/assay/assay/internal/testkit/evidencetest"
)

func TestTheLogHearsOnlyWhenAsked(t *testing.T) {
	private, public := et.Keys(t)
	dir := et.Seal(t, et.Run{Key: private})
	t.Setenv(PasswordVariable, et.Password)
	requests, status := make(chan []byte, 8), make(chan int, 2)
	log := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "POST /api/v1/log/entries", r.Method+" "+r.URL.Path)
		body, _ := io.ReadAll(r.Body)
		requests <- body
		w.WriteHeader(<-status)
		_, _ = io.WriteString(w, `{"24296fb2": {"logIndex": 7}}`)
	}))
	defer log.Close()
	upload := func(url ...string) (string, error) {
		r := NewRequest()
		r.Key = Optional[string]{private, true}
		for _, u := range url {
			require.NoError(t, r.Log.Set(u))
		}
		o, err := r.Options()
		require.NoError(t, err)
		var said strings.Builder
		err = o.upload(t.Context(), dir, &said)
		return said.String(), err
	}
	status <- http.StatusCreated
	status <- http.StatusBadRequest

	said, err := upload()
	require.NoError(t, err)
	require.Empty(t, said)
	require.Empty(t, requests)

	said, err = upload(log.URL)
	require.NoError(t, err)
	assert.Contains(t, said, "at index 7, as 24296fb2")
	key, err := os.ReadFile(public)
	require.NoError(t, err)
	envelope, err := os.ReadFile(filepath.Join(dir, evidence.AttestationFile))
	require.NoError(t, err)
	want, err := json.Marshal(map[string]any{"apiVersion": "0.0.1", "kind": "dsse", "spec": map[string]any{
		"proposedContent": map[string]any{"envelope": string(envelope), "publicKeys": [][]byte{key}},
	}})
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(<-requests))

	_, err = upload(log.URL)
	assert.ErrorContains(t, err, "is not in the transparency log")
}
