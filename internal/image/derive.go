//go:build linux

package image

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
)

// Base is a stored, verified image with a file that can be replaced.
type Base struct {
	Pin
	store       *Store
	img         *Image
	pathHistory *pathHistory
	original    entry
}

// Base stores an image, and finds in it the file that is to be replaced.
func (s *Store) Base(ctx context.Context, img *Image, file string) (*Base, error) {
	l, err := newPathHistory(file)
	if err != nil {
		return nil, err
	}
	if err := s.add(ctx, img); err != nil {
		return nil, err
	}
	for i := range img.manifest.Layers {
		if err := img.readLayer(ctx, s.origin(), i, l.walker(i)); err != nil {
			return nil, img.named(err)
		}
	}
	original, err := l.original()
	if err != nil {
		return nil, img.named(SourceError{err})
	}
	return &Base{Pin: img.Pin, store: s, img: img, pathHistory: l, original: original}, nil
}

// Derive writes, as an OCI archive, the base with one more layer that puts program in the file's
// place. The result depends on the base, the program's content and created alone.
func (b *Base) Derive(ctx context.Context, program string, created time.Time, w io.Writer) error {
	if _, _, err := readLinkage(program); err != nil {
		return err
	}
	var diffID v1.Hash
	layer, err := b.store.put(ctx, func(w io.Writer) (err error) {
		diffID, err = b.writeLayer(w, program, created)
		return err
	})
	if err != nil {
		return err
	}
	layer.MediaType = types.OCILayer
	if b.img.descriptor.MediaType == types.DockerManifestSchema2 {
		layer.MediaType = types.DockerLayer
	}
	document, err := b.configWith(diffID, created)
	if err != nil {
		return err
	}
	config, err := b.store.putJSON(ctx, b.img.manifest.Config.MediaType, document)
	if err != nil {
		return err
	}
	kind := b.img.descriptor.MediaType
	manifest, err := b.store.putJSON(ctx, kind, v1.Manifest{
		SchemaVersion: 2, MediaType: kind, Config: config, Layers: append(slices.Clone(b.img.manifest.Layers), layer),
	})
	if err != nil {
		return err
	}
	return b.store.WriteArchive(Pin{Manifest: manifest.Digest.String()}, w)
}

// writeLayer compresses with a pinned library, since the standard one changes with Go's version.
func (b *Base) writeLayer(w io.Writer, program string, created time.Time) (v1.Hash, error) {
	hash, zipper := sha256.New(), gzip.NewWriter(w)
	archive := tar.NewWriter(io.MultiWriter(hash, zipper))
	// The folders are restated as the base has them, or some runtimes would reset them.
	for _, name := range b.pathHistory.folders[1:] {
		a := b.pathHistory.folder(name)
		if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name[1:] + "/", Mode: a.mode, Uid: a.uid, Gid: a.gid, ModTime: created}); err != nil {
			return v1.Hash{}, err
		}
	}
	header := tar.Header{Name: b.pathHistory.file[1:], Mode: programMode, Uid: b.original.Uid, Gid: b.original.Gid, ModTime: created}
	err := errors.Join(addHostFile(archive, header, program), archive.Close(), zipper.Close())
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(hash.Sum(nil))}, err
}

// configWith edits the base's configuration as JSON, which keeps what this program has no field for.
func (b *Base) configWith(diffID v1.Hash, created time.Time) (map[string]any, error) {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(b.img.rawConfig, &raw); err != nil {
		return nil, err
	}
	document := map[string]any{}
	for key, value := range raw {
		document[key] = value
	}
	was, at := b.img.config, v1.Time{Time: created.UTC()}
	document["created"] = at
	document["rootfs"] = v1.RootFS{Type: was.RootFS.Type, DiffIDs: append(slices.Clone(was.RootFS.DiffIDs), diffID)}
	if len(was.History) > 0 { // a history must cover every layer or none
		document["history"] = append(slices.Clone(was.History), v1.History{Created: at, CreatedBy: "assay patch: replace " + b.pathHistory.file})
	}
	return document, nil
}
