package storage

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assay/assay/internal/shared/backupstore"
)

// The client goes by the endpoint's name, so a server on loopback gets Google's. It is as strict as Google's storage
// and a bucket with Object Lock are together.
func TestABackupSuitsGooglesStorageAndObjectLock(t *testing.T) {
	var puts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch query := r.URL.Query(); {
		case r.Method == http.MethodPut:
			puts.Add(1)
			assert.NotEmpty(t, r.Header.Get("Content-Md5"), r.URL)
			assert.Empty(t, r.TransferEncoding, r.URL)
		case r.Method == http.MethodDelete:
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		case query.Has("uploads"):
			_, _ = fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
		case query.Has("uploadId"):
			_, _ = fmt.Fprint(w, "<CompleteMultipartUploadResult><Bucket>backups</Bucket></CompleteMultipartUploadResult>")
		default:
			_, _ = fmt.Fprint(w, "<ListBucketResult/>")
		}
	}))
	defer server.Close()
	config, err := backupstore.Parse(secret("endpoint", "http://storage.googleapis.com", "partSize", "5Mi"))
	require.NoError(t, err)
	store, err := Open(config, 1, time.Minute)
	require.NoError(t, err)
	store.transport.Proxy, store.transport.DialContext = nil, func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}

	for size, parts := range map[int]int32{0: 1, 5 << 20: 1, 11 << 20: 3} {
		puts.Store(0)
		digest, err := store.Upload(t.Context(), "a/b/", func(w io.Writer) error {
			_, err := w.Write(make([]byte, size))
			return err
		})
		require.NoError(t, err)
		require.EqualValues(t, size, digest.Bytes)
		require.Equal(t, parts, puts.Load())
	}
	require.NoError(t, store.Commit(t.Context(), "a/b/", Manifest{}))
	require.NoError(t, store.Mark(t.Context(), "a/", backupstore.Marker{}))
	require.NoError(t, store.Release(t.Context(), "a/", backupstore.Marker{}), "its marker is gone already")
}

func TestARegionalEndpointGivesTheRegion(t *testing.T) {
	for want, entries := range map[string][]string{
		"eu-west-2": {"endpoint", "https://s3.eu-west-2.amazonaws.com"},
		"chosen":    {"endpoint", "https://s3.eu-west-2.amazonaws.com", "region", "chosen"},
		"us-east-1": {"endpoint", "https://s3.example"},
	} {
		config, err := backupstore.Parse(secret(entries...))
		require.NoError(t, err)
		require.Equal(t, want, config.Region)
	}
}
