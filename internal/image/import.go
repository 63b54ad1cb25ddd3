package image

import (
	"context"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Import verifies an image, as Verify does, and stores it.
func (s *Store) Import(ctx context.Context, source string) (Pin, error) {
	img, err := Resolve(ctx, source)
	if err != nil {
		return Pin{}, err
	}
	return img.Pin, s.add(ctx, img)
}

func (s *Store) add(ctx context.Context, img *Image) error {
	for i := range img.manifest.Layers {
		if err := s.addLayer(ctx, img, i); err != nil {
			return img.named(err)
		}
	}
	for _, document := range append([][]byte{img.rawConfig, img.rawManifest}, img.indexes...) {
		if _, err := s.putBytes(ctx, document); err != nil {
			return img.named(err)
		}
	}
	return nil
}

// addLayer verifies the stored copy, which is what nodes will pull.
func (s *Store) addLayer(ctx context.Context, img *Image, i int) error {
	if img.from.remote && img.readLayer(ctx, s.origin(), i, skim) == nil {
		return nil
	}
	_, err := s.put(ctx, func(w io.Writer) error {
		blob, err := img.from.stream(ctx, "layer", img.manifest.Layers[i])
		if err != nil {
			return err
		}
		_, unwritten := io.Copy(w, blob)
		if err := blob.finish(); err != nil {
			return err
		}
		return unwritten
	})
	if err != nil {
		return err
	}
	return img.readLayer(ctx, s.origin(), i, skim)
}

func (s *Store) origin() origin {
	return origin{open: func(blob v1.Descriptor) (io.ReadCloser, error) { return os.Open(s.path(blob.Digest)) }}
}

// resolve returns a stored image.
func (s *Store) resolve(ctx context.Context, pin Pin) (*Image, error) {
	content, err := s.document(pin.Manifest)
	if err != nil {
		return nil, err
	}
	from := s.origin()
	from.top = descriptorOf(content)
	return resolve(ctx, pin.Reference, from)
}

// verify reads all of a stored image.
func (s *Store) verify(ctx context.Context, pin Pin) error {
	if err := s.check(pin); err != nil {
		return err
	}
	img, err := s.resolve(ctx, pin)
	if err != nil {
		return err
	}
	_, err = img.Verify(ctx, VerifyOptions{})
	return err
}
