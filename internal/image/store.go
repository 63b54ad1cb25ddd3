// Package image assembles, verifies and publishes container images, and keeps them in a
// content-addressed store.
package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/assay/assay/internal/agent/pullserver"
	"github.com/assay/assay/internal/host/sudo"
)

// maxDocument bounds an index, a manifest or a configuration, which are read into memory.
const maxDocument = 4 << 20

// Pin identifies one linux/amd64 image by every digest that a node may report for it.
type Pin struct {
	// Reference names the image by its manifest digest. Any lab that serves the store can pull it.
	Reference string `json:"reference"`
	// Index is empty for an image that came without one.
	Index    string `json:"index,omitempty"`
	Manifest string `json:"manifest"`
	Config   string `json:"config"`
}

// Store is a folder of blobs named by their digests. Any number of processes may use it at once.
type Store struct{ dir string }

// Open returns the store in the given cache, making it if need be.
func Open(cache string) (*Store, error) {
	s := &Store{dir: filepath.Join(cache, "images")}
	for _, sub := range []string{"blobs", "built", "partial"} {
		if err := sudo.MkdirAll(filepath.Join(s.dir, sub)); err != nil {
			return nil, fmt.Errorf("open the image store: %w", err)
		}
	}
	s.dropAbandoned()
	return s, nil
}

// dropAbandoned removes the half-written blobs of processes that were killed.
func (s *Store) dropAbandoned() {
	entries, _ := os.ReadDir(filepath.Join(s.dir, "partial"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(s.dir, "partial", entry.Name()))
		}
	}
}

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

// Check confirms that the store still holds the pinned image. It hashes the index, manifest and
// configuration again and compares the layers' sizes; a node hashes the layers as it pulls them.
func (s *Store) Check(pin Pin) error {
	if err := s.check(pin); err != nil {
		return fmt.Errorf("image %s in %s: %w", pin.Reference, s.dir, err)
	}
	return nil
}

func (s *Store) check(pin Pin) error {
	if pin.Index != "" {
		if _, err := s.document(pin.Index); err != nil {
			return err
		}
	}
	manifest, err := s.manifest(pin.Manifest)
	if err != nil {
		return err
	}
	if got := manifest.Config.Digest.String(); got != pin.Config {
		return fmt.Errorf("its configuration is %s, not %s", got, pin.Config)
	}
	if _, err := s.document(pin.Config); err != nil {
		return err
	}
	for _, layer := range manifest.Layers {
		if !s.has(layer) {
			return fmt.Errorf("layer %s is missing or has the wrong size", layer.Digest)
		}
	}
	return nil
}

func (s *Store) path(digest v1.Hash) string { return filepath.Join(s.dir, "blobs", digest.Hex) }

func (s *Store) has(blob v1.Descriptor) bool {
	info, err := os.Stat(s.path(blob.Digest))
	return err == nil && info.Size() == blob.Size
}

// document reads a small blob and verifies it.
func (s *Store) document(digest string) ([]byte, error) {
	want, err := v1.NewHash(digest)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(s.path(want))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := readDocument(file)
	if err != nil {
		return nil, fmt.Errorf("blob %s: %w", want, err)
	}
	if got := digestOf(content); got != want {
		return nil, fmt.Errorf("blob %s is damaged: its content has the digest %s", want, got)
	}
	return content, nil
}

func (s *Store) manifest(digest string) (*v1.Manifest, error) {
	content, err := s.document(digest)
	if err != nil {
		return nil, err
	}
	return v1.ParseManifest(bytes.NewReader(content))
}

// put stores what write produces, under its digest.
func (s *Store) put(ctx context.Context, write func(io.Writer) error) (v1.Descriptor, error) {
	file, err := os.CreateTemp(filepath.Join(s.dir, "partial"), "")
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	hash := sha256.New()
	out := &countingWriter{ctx: ctx, w: io.MultiWriter(file, hash)}
	if err := write(out); err != nil {
		return v1.Descriptor{}, err
	}
	got := v1.Descriptor{Digest: v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(hash.Sum(nil))}, Size: out.n}
	if err := errors.Join(file.Chmod(0o644), sudo.Give(file.Name()), file.Sync(), file.Close()); err != nil {
		return v1.Descriptor{}, err
	}
	return got, os.Rename(file.Name(), s.path(got.Digest))
}

func (s *Store) putBytes(ctx context.Context, content []byte) (v1.Descriptor, error) {
	return s.put(ctx, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// countingWriter also makes a long copy stop when its context ends.
type countingWriter struct {
	ctx context.Context
	w   io.Writer
	n   int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}

func readDocument(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxDocument+1))
	if err == nil && len(content) > maxDocument {
		return nil, reject("larger than the limit of %d MiB", maxDocument>>20)
	}
	return content, err
}

func digestOf(content []byte) v1.Hash {
	sum := sha256.Sum256(content)
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum[:])}
}

// Registry serves the store for pulling: by digest alone, under any repository name.
func (s *Store) Registry() http.Handler { return pullserver.Handler(filepath.Join(s.dir, "blobs")) }
