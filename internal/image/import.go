package image

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var platform = v1.Platform{OS: "linux", Architecture: "amd64"}

// maxNesting bounds indexes within indexes.
const maxNesting = 4

// origin is where an imported image comes from.
type origin struct {
	repository string
	// top is the index or the manifest at which the import starts.
	top  v1.Descriptor
	open func(v1.Descriptor) (io.ReadCloser, error)
	// remote origins are not asked for a layer that the store has. Local ones are always read in
	// full, so that a damaged archive is refused whatever the cache holds.
	remote bool
}

// Import stores the linux/amd64 image of a registry reference, an OCI layout, an OCI archive or a
// `docker save` archive, verifying every digest. It uses the user's Docker credentials.
func (s *Store) Import(ctx context.Context, source string) (Pin, error) {
	from, err := openOrigin(ctx, source)
	if err != nil {
		return Pin{}, fmt.Errorf("image %s: %w", source, err)
	}
	pin, err := s.copyImage(ctx, from)
	if err != nil {
		return Pin{}, fmt.Errorf("image %s: %w", source, err)
	}
	return pin, nil
}

func openOrigin(ctx context.Context, source string) (origin, error) {
	info, err := os.Stat(source)
	switch {
	case err == nil && info.IsDir():
		return openLayout(folderFiles(source))
	case err == nil:
		return openArchive(source)
	case looksLikePath(source):
		return origin{}, err
	}
	return openRegistry(ctx, source)
}

// looksLikePath keeps a mistyped file name from being sent to a registry as an image's name.
func looksLikePath(source string) bool {
	for _, suffix := range []string{".tar", ".tar.gz", ".tgz", "/"} {
		if strings.HasSuffix(source, suffix) {
			return true
		}
	}
	return strings.HasPrefix(source, "/") || strings.HasPrefix(source, ".")
}

func (s *Store) copyImage(ctx context.Context, from origin) (Pin, error) {
	top, err := s.descend(ctx, from)
	if err != nil {
		return Pin{}, err
	}
	pin := Pin{Reference: from.repository + "@" + top.Digest.String(), Manifest: top.Digest.String()}
	if from.top.MediaType.IsIndex() {
		pin.Index = from.top.Digest.String()
	}
	content, err := s.copyDocument(ctx, from, top)
	if err != nil {
		return Pin{}, err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return Pin{}, fmt.Errorf("manifest %s: %w", top.Digest, err)
	}
	pin.Config = manifest.Config.Digest.String()
	if content, err = s.copyDocument(ctx, from, manifest.Config); err != nil {
		return Pin{}, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(content))
	if err != nil {
		return Pin{}, fmt.Errorf("configuration %s: %w", pin.Config, err)
	}
	if config.OS != platform.OS || config.Architecture != platform.Architecture {
		return Pin{}, fmt.Errorf("it is for %s/%s, not %s", config.OS, config.Architecture, platform)
	}
	for _, layer := range manifest.Layers {
		if from.remote && s.has(layer) {
			continue
		}
		if err := s.copyBlob(ctx, from, layer); err != nil {
			return Pin{}, err
		}
	}
	return pin, nil
}

// descend stores the indexes on the way to the linux/amd64 manifest, and returns that.
func (s *Store) descend(ctx context.Context, from origin) (v1.Descriptor, error) {
	at := from.top
	for range maxNesting {
		if at.MediaType.IsImage() {
			return at, nil
		}
		if !at.MediaType.IsIndex() {
			return at, fmt.Errorf("%s has the media type %q, which is neither an image's nor an index's", at.Digest, at.MediaType)
		}
		content, err := s.copyDocument(ctx, from, at)
		if err != nil {
			return at, err
		}
		if at, err = choose(content); err != nil {
			return at, err
		}
	}
	return at, fmt.Errorf("its indexes nest more than %d deep", maxNesting-1)
}

// choose returns an index's one entry that can be for linux/amd64. It never guesses among several.
func choose(content []byte) (v1.Descriptor, error) {
	index, err := v1.ParseIndexManifest(bytes.NewReader(content))
	if err != nil {
		return v1.Descriptor{}, fmt.Errorf("its index: %w", err)
	}
	var chosen v1.Descriptor
	var others []string
	for _, entry := range index.Manifests {
		switch p := entry.Platform; {
		case p != nil && (!p.Satisfies(platform) || (p.Variant != "" && p.Variant != "v1")):
			others = append(others, p.String())
		case chosen.Digest.Hex != "" && chosen.Digest != entry.Digest:
			return chosen, fmt.Errorf("it holds several images (%s and %s); save the one to test alone", chosen.Digest, entry.Digest)
		default:
			chosen = entry
		}
	}
	if chosen.Digest.Hex == "" {
		return chosen, fmt.Errorf("it has no image for %s, only %v", platform, others)
	}
	return chosen, nil
}

func (s *Store) copyDocument(ctx context.Context, from origin, blob v1.Descriptor) ([]byte, error) {
	if blob.Size > maxDocument {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", blob.Digest, maxDocument>>20)
	}
	if err := s.copyBlob(ctx, from, blob); err != nil {
		return nil, err
	}
	return s.document(blob.Digest.String())
}

func (s *Store) copyBlob(ctx context.Context, from origin, blob v1.Descriptor) error {
	content, err := from.open(blob)
	if err != nil {
		return fmt.Errorf("blob %s: %w", blob.Digest, err)
	}
	defer content.Close()
	_, err = s.put(ctx, &blob, func(w io.Writer) error {
		if _, err := io.Copy(w, io.LimitReader(content, blob.Size+1)); err != nil {
			return fmt.Errorf("blob %s: %w", blob.Digest, err)
		}
		return nil
	})
	return err
}

// mediaTypeOf tells a manifest's or an index's type, which OCI documents may leave out.
func mediaTypeOf(content []byte) types.MediaType {
	var index v1.IndexManifest
	switch err := json.Unmarshal(content, &index); {
	case err == nil && index.MediaType != "":
		return index.MediaType
	case len(index.Manifests) > 0:
		return types.OCIImageIndex
	}
	return types.OCIManifestSchema1
}
