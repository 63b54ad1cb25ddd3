// Package storetest is one S3 bucket in memory, with just the requests that listing, marking and
// purging make. It is for unit tests and benchmarks: scenarios use a real server.
package storetest

import (
	"bytes"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"
)

// Name is the bucket's name.
const Name = "backups"

const pageSize = 1000

// Bucket is an http.Handler. Its zero value is an empty bucket.
type Bucket struct {
	mu      sync.Mutex
	objects map[string]object
	// sorted is nil after a change.
	sorted []string
	refuse func(*http.Request) bool
}

type object struct {
	content  []byte
	modified time.Time
}

// Secret returns the entries of a store's Secret for a bucket that is served at endpoint.
func Secret(endpoint string) map[string][]byte {
	return map[string][]byte{
		"endpoint": []byte(endpoint), "bucket": []byte(Name), "toolsImage": []byte("tools"),
		"accessKeyID": []byte("id"), "secretAccessKey": []byte("key"),
	}
}

// Put stores an object as if it had been written age ago.
func (b *Bucket) Put(key string, content []byte, age time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.objects == nil {
		b.objects = map[string]object{}
	}
	b.objects[key], b.sorted = object{content, time.Now().Add(-age)}, nil
}

// Get returns an object's content, or nil.
func (b *Bucket) Get(key string) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.objects[key].content
}

// Remove deletes objects.
func (b *Bucket) Remove(keys ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, key := range keys {
		delete(b.objects, key)
	}
	b.sorted = nil
}

// Keys returns the keys that begin with prefix, in order.
func (b *Bucket) Keys(prefix string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.keys(prefix, "", len(b.objects))
}

// Refuse has the requests that which picks answered with AccessDenied. nil ends that.
func (b *Bucket) Refuse(which func(*http.Request) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refuse = which
}

func (b *Bucket) keys(prefix, from string, most int) (keys []string) {
	if b.sorted == nil {
		b.sorted = slices.Sorted(maps.Keys(b.objects))
	}
	i, _ := slices.BinarySearch(b.sorted, max(prefix, from))
	for ; i < len(b.sorted) && len(keys) < most && strings.HasPrefix(b.sorted[i], prefix); i++ {
		keys = append(keys, b.sorted[i])
	}
	return keys
}

func (b *Bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	b.mu.Lock()
	refuse := b.refuse
	found, exists := b.objects[key]
	b.mu.Unlock()
	switch {
	case refuse != nil && refuse(r):
		fail(w, http.StatusForbidden, "AccessDenied")
	case bucket != Name:
		fail(w, http.StatusNotFound, "NoSuchBucket")
	case r.URL.Query().Has("uploads"):
		_, _ = io.WriteString(w, "<ListMultipartUploadsResult/>")
	case key == "":
		b.list(w, r.URL.Query().Get("prefix"), r.URL.Query().Get("continuation-token"))
	case r.Method == http.MethodPut:
		b.Put(key, bodyOf(r), 0)
	case r.Method == http.MethodDelete:
		b.Remove(key)
		w.WriteHeader(http.StatusNoContent)
	case !exists:
		fail(w, http.StatusNotFound, "NoSuchKey")
	default:
		http.ServeContent(w, r, "", found.modified, bytes.NewReader(found.content))
	}
}

func bodyOf(r *http.Request) []byte {
	var body io.Reader = r.Body
	if strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
		body = httputil.NewChunkedReader(body)
	}
	content, _ := io.ReadAll(body) // a test sees what is missing
	return content
}

func (b *Bucket) list(w io.Writer, prefix, from string) {
	type entry struct {
		Key          string
		Size         int
		LastModified time.Time
	}
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		IsTruncated           bool
		NextContinuationToken string
		Contents              []entry
	}
	b.mu.Lock()
	for i, key := range b.keys(prefix, from, pageSize+1) {
		if i == pageSize {
			page.IsTruncated, page.NextContinuationToken = true, key
		} else {
			page.Contents = append(page.Contents, entry{key, len(b.objects[key].content), b.objects[key].modified.UTC()})
		}
	}
	b.mu.Unlock()
	_ = xml.NewEncoder(w).Encode(page)
}

func fail(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<Error><Code>"+code+"</Code><Message>"+code+"</Message></Error>")
}
