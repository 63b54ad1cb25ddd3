package image

import (
	"bytes"
	"net/http"
	"os"
	"regexp"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

var pullPath = regexp.MustCompile(`^/v2/.+/(manifests|blobs)/sha256:([0-9a-f]{64})$`)

// Registry serves the store for pulling: by digest alone, under any repository name. It reads the
// folder at each request, so it also serves what other processes store later.
func (s *Store) Registry() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/{$}", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v2/", s.servePull)
	return mux
}

func (s *Store) servePull(w http.ResponseWriter, r *http.Request) {
	match := pullPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		http.Error(w, "this registry serves images by digest only", http.StatusNotFound)
		return
	}
	digest := v1.Hash{Algorithm: "sha256", Hex: match[2]}
	w.Header().Set("Docker-Content-Digest", digest.String())
	if match[1] == "manifests" {
		content, err := s.document(digest.String())
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", string(mediaTypeOf(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		return
	}
	blob, err := os.Open(s.path(digest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	defer blob.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, blob)
}
