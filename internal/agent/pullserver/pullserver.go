// Package pullserver is a registry for pulling, over a folder of blobs that are named by their SHA-256.
// It needs the standard library alone, since the agent has it too.
package pullserver

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/assay/assay/internal/host/httpserve"
)

const maxManifest = 4 << 20

var pullPath = regexp.MustCompile(`^/v2/.+/(manifests|blobs)/sha256:([0-9a-f]{64})$`)

// Handler serves by digest alone, under any repository name. It reads the folder at each request, so
// it also serves what other processes store later.
func Handler(dir string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/{$}", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v2/", func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r, dir); err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
		}
	})
	return mux
}

func serve(w http.ResponseWriter, r *http.Request, dir string) error {
	match := pullPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return errors.New("this registry serves images by digest only")
	}
	blob, err := os.Open(filepath.Join(dir, match[2]))
	if err != nil {
		return err
	}
	defer blob.Close()
	content, mediaType := io.ReadSeeker(blob), "application/octet-stream"
	if match[1] == "manifests" {
		manifest, err := io.ReadAll(io.LimitReader(blob, maxManifest))
		if err != nil {
			return err
		}
		if got := fmt.Sprintf("%x", sha256.Sum256(manifest)); got != match[2] {
			return fmt.Errorf("blob sha256:%s is damaged, or too large for a manifest", match[2])
		}
		content, mediaType = bytes.NewReader(manifest), MediaType(manifest)
	}
	w.Header().Set("Docker-Content-Digest", "sha256:"+match[2])
	w.Header().Set("Content-Type", mediaType)
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

// MediaType tells a manifest's or an index's type, which OCI documents may leave out.
func MediaType(content []byte) string {
	var head struct {
		MediaType string
		Manifests []json.RawMessage
	}
	switch err := json.Unmarshal(content, &head); {
	case err == nil && head.MediaType != "":
		return head.MediaType
	case len(head.Manifests) > 0:
		return "application/vnd.oci.image.index.v1+json"
	}
	return "application/vnd.oci.image.manifest.v1+json"
}

// Main serves a folder until ctx ends.
func Main(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: assay-agent registry ADDRESS FOLDER")
	}
	return httpserve.Run(ctx, &http.Server{Addr: args[0], Handler: Handler(args[1]), ReadHeaderTimeout: time.Minute})
}
