//go:build linux

package image

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// WriteOperatorArchive writes the image of an operator program as an OCI archive. It has the digests
// that Builtin gives for the same program.
func WriteOperatorArchive(ctx context.Context, program string, w io.Writer) (Pin, error) {
	r, err := ownRecipe(Operator, program)
	if err != nil {
		return Pin{}, err
	}
	dir, err := os.MkdirTemp("", "assay-image-")
	if err != nil {
		return Pin{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	s, err := Open(dir)
	if err != nil {
		return Pin{}, err
	}
	pin, err := s.assemble(ctx, r)
	if err != nil {
		return Pin{}, err
	}
	return pin, s.WriteArchive(pin, w)
}

// WriteArchive writes a stored image, without its index, as an OCI archive.
func (s *Store) WriteArchive(pin Pin, w io.Writer) error { return s.writeArchive(pin, nil, w) }

// WriteNamedArchive is WriteArchive for containerd, which then knows the image by the pin's reference.
func (s *Store) WriteNamedArchive(pin Pin, w io.Writer) error {
	return s.writeArchive(pin, map[string]string{"io.containerd.image.name": pin.Reference}, w)
}

func (s *Store) writeArchive(pin Pin, annotations map[string]string, w io.Writer) error {
	content, err := s.document(pin.Manifest)
	if err != nil {
		return err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return err
	}
	top := descriptorOf(content)
	top.Platform, top.Annotations = &platform, annotations
	index, err := json.Marshal(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: []v1.Descriptor{top}})
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	if err := addText(archive, "oci-layout", `{"imageLayoutVersion":"1.0.0"}`); err != nil {
		return err
	}
	if err := addText(archive, layoutIndex, string(index)); err != nil {
		return err
	}
	written := map[v1.Hash]bool{}
	for _, blob := range append([]v1.Descriptor{top, manifest.Config}, manifest.Layers...) {
		if written[blob.Digest] { // an image may repeat a layer
			continue
		}
		written[blob.Digest] = true
		if err := addHostFile(archive, tar.Header{Name: layoutPath(blob.Digest), Mode: 0o644}, s.path(blob.Digest)); err != nil {
			return err
		}
	}
	return archive.Close()
}
