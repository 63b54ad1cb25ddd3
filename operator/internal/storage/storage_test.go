package storage

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/shared/backupstore"
)

func secret(pairs ...string) map[string][]byte {
	pairs = append([]string{"endpoint", "https://s3.example\n", "bucket", "backups", "accessKeyID", "id", "secretAccessKey", "key", "toolsImage", "tools"}, pairs...)
	data := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = []byte(pairs[i+1])
	}
	return data
}

func TestAStoresSecretIsCheckedWithoutRepeatingItsValues(t *testing.T) {
	c, err := backupstore.Parse(secret("prefix", "/team/a"))
	require.NoError(t, err)
	require.Equal(t, "team/a/", c.Prefix)

	for _, bad := range [][2]string{
		{"endpoint", "s3.example"}, {"endpoint", "https://user:hunter2@s3.example"}, {"endpoint", "https://s3.example/path"}, {"endpoint", "::"},
		{"bucket", "No_Bucket"}, {"prefix", "a/../b"}, {"secretAccessKey", " \n"}, {"secretKey", "hunter2"}, {"ca.crt", "hunter2"},
		{"partSize", "1Mi"}, {"partSize", "large"}, {"restoreAcrossNamespaces", "perhaps"},
	} {
		_, err := backupstore.Parse(secret(bad[:]...))
		require.ErrorContains(t, err, bad[0])
		require.NotContains(t, err.Error(), bad[1])
	}
}

func storeOn(t *testing.T, handler http.HandlerFunc) *Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config, err := backupstore.Parse(secret("endpoint", server.URL, "prefix", "team", "partSize", "5Mi"))
	require.NoError(t, err)
	store, err := Open(config, 1, time.Minute)
	require.NoError(t, err)
	return store
}

func TestAnUploadWhoseSourceBreaksIsNeverCompleted(t *testing.T) {
	var completed atomic.Bool
	store := storeOn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("uploads") {
			_, _ = fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
		} else if r.Method == http.MethodPost {
			completed.Store(true)
		}
	})
	_, err := store.Upload(t.Context(), "a/", func(w io.Writer) error {
		_, err := w.Write([]byte("half"))
		return errors.Join(err, io.ErrUnexpectedEOF)
	})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.False(t, completed.Load())
}

func TestARefusalIsNeverTakenForSomethingMissing(t *testing.T) {
	store := storeOn(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	_, describeErr := store.Describe(t.Context(), "a/")
	_, uploadErr := store.Upload(t.Context(), "a/", func(w io.Writer) error {
		_, err := w.Write([]byte("data"))
		return err
	})
	for _, err := range []error{describeErr, uploadErr, store.Check(t.Context()), store.Purge(t.Context(), "a/"), store.Download(t.Context(), "a/", "", io.Discard)} {
		require.ErrorIs(t, err, ErrRefused)
	}
}

func TestOnlyAFolderIsPurged(t *testing.T) {
	store := storeOn(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
	for _, folder := range []string{"", "team/", "team/ns/db"} {
		require.ErrorContains(t, store.Purge(t.Context(), folder), "not purging")
	}
}
