package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/assay/assay/internal/agent/pullserver"
	strictjson "sigs.k8s.io/json"
)

var platform = v1.Platform{OS: "linux", Architecture: "amd64"}

// maxNesting bounds indexes within indexes.
const maxNesting = 4

// Image is a linux/amd64 image whose indexes, manifest and configuration have been checked and are
// held in memory. Its layers stay at their origin, and are checked each time that they are read.
type Image struct {
	Pin
	source      string
	from        origin
	indexes     [][]byte
	descriptor  v1.Descriptor
	rawManifest []byte
	rawConfig   []byte
	manifest    v1.Manifest
	config      v1.ConfigFile
	// meters hold, for each layer, what it and those before it unpacked to when they were last read.
	meters []meter
}

// Resolve finds the image of a registry reference, an OCI layout, an OCI archive or a `docker save`
// archive. It uses the user's Docker credentials, and reads no layer.
func Resolve(ctx context.Context, source string) (*Image, error) {
	from, err := openOrigin(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", source, err)
	}
	return resolve(ctx, source, from)
}

func resolve(ctx context.Context, source string, from origin) (*Image, error) {
	img := &Image{source: source, from: from}
	if err := img.readDocuments(ctx); err != nil {
		return nil, img.named(err)
	}
	return img, nil
}

func (img *Image) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("image %s: %w", img.source, err)
}

func (img *Image) readDocuments(ctx context.Context) (err error) {
	if img.descriptor, img.indexes, err = img.from.descend(ctx); err != nil {
		return err
	}
	digest := img.descriptor.Digest.String()
	if img.rawManifest, err = img.from.document(ctx, "manifest", img.descriptor, &img.manifest); err != nil {
		return err
	}
	img.Pin = Pin{Reference: img.from.repository + "@" + digest, Manifest: digest, Config: img.manifest.Config.Digest.String()}
	if len(img.indexes) > 0 {
		img.Index = img.from.top.Digest.String()
	}
	if kind := img.manifest.Config.MediaType; !kind.IsConfig() {
		return reject("it is no container image: its configuration has the media type %q", kind)
	}
	if img.rawConfig, err = img.from.document(ctx, "configuration", img.manifest.Config, &img.config); err != nil {
		return err
	}
	img.meters = make([]meter, len(img.manifest.Layers))
	switch layers, listed := len(img.manifest.Layers), len(img.config.RootFS.DiffIDs); {
	case !forPlatform(&img.config):
		return reject("it is for %s/%s, not %s", img.config.OS, img.config.Architecture, platform)
	case layers != listed:
		return reject("it has %d layers, but its configuration lists %d", layers, listed)
	case layers == 0:
		return reject("it has no layers")
	case layers > maxLayers:
		return tooManyLayers(layers)
	case tooLarge(img.manifest.Layers):
		return reject("its layers are larger than the limit of %d GiB", maxImage>>30)
	case img.from.confirm != nil:
		return img.from.confirm(img.Pin)
	}
	return nil
}

func forPlatform(config *v1.ConfigFile) bool {
	return config.OS == platform.OS && config.Architecture == platform.Architecture
}

// descend follows the indexes, which it returns too, to the linux/amd64 manifest.
func (from origin) descend(ctx context.Context) (at v1.Descriptor, indexes [][]byte, err error) {
	at = from.top
	for range maxNesting {
		if at.MediaType.IsImage() {
			return at, indexes, nil
		}
		if !at.MediaType.IsIndex() {
			return at, nil, reject("%s has the media type %q, which is neither an image's nor an index's", at.Digest, at.MediaType)
		}
		var index v1.IndexManifest
		content, err := from.document(ctx, "index", at, &index)
		if err != nil {
			return at, nil, err
		}
		indexes = append(indexes, content)
		if at, err = choose(index.Manifests); err != nil {
			return at, nil, err
		}
	}
	return at, nil, reject("its indexes nest more than %d deep", maxNesting-1)
}

// choose returns an index's one entry that can be for linux/amd64. It never guesses among several.
func choose(entries []v1.Descriptor) (v1.Descriptor, error) {
	var chosen v1.Descriptor
	var others []string
	for _, entry := range entries {
		switch p := entry.Platform; {
		case p != nil && (!p.Satisfies(platform) || (p.Variant != "" && p.Variant != "v1")):
			others = append(others, p.String())
		case chosen.Digest.Hex != "" && chosen.Digest != entry.Digest:
			return chosen, reject("it holds several images (%s and %s); save the one to test alone", chosen.Digest, entry.Digest)
		default:
			chosen = entry
		}
	}
	if chosen.Digest.Hex == "" {
		return chosen, reject("it has no image for %s, only %v", platform, others)
	}
	return chosen, nil
}

// stream opens a blob. What is read counts only once finish has accepted it.
func (from origin) stream(ctx context.Context, what string, blob v1.Descriptor) (*blobReader, error) {
	switch {
	case blob.Digest.Algorithm != "sha256":
		return nil, reject("%s %s is not named by a SHA-256", what, blob.Digest)
	case len(blob.URLs) > 0:
		return nil, reject("%s %s is to be fetched from elsewhere: %q", what, blob.Digest, blob.URLs)
	case len(blob.Data) > 0 && digestOf(blob.Data) != blob.Digest:
		return nil, reject("%s %s has other content embedded in its descriptor", what, blob.Digest)
	}
	content, err := from.open(blob)
	switch {
	case errors.Is(err, fs.ErrNotExist) || notFound(err):
		return nil, reject("%s %s is missing", what, blob.Digest)
	case err != nil:
		return nil, fmt.Errorf("%s %s: %w", what, blob.Digest, err)
	}
	return &blobReader{newDigester(ctx, io.LimitReader(content, blob.Size+1)), what, blob, content}, nil
}

// readSmall reads a blob that fits in memory, and checks it.
func (from origin) readSmall(ctx context.Context, what string, blob v1.Descriptor) ([]byte, error) {
	if blob.Size > maxDocument {
		return nil, reject("%s %s is larger than the limit of %d MiB", what, blob.Digest, maxDocument>>20)
	}
	stream, err := from.stream(ctx, what, blob)
	if err != nil {
		return nil, err
	}
	content, _ := io.ReadAll(stream) // finish has the error
	return content, stream.finish()
}

// document reads a JSON blob, checks it, and decodes it.
func (from origin) document(ctx context.Context, what string, blob v1.Descriptor, into any) ([]byte, error) {
	content, err := from.readSmall(ctx, what, blob)
	if err != nil {
		return nil, err
	}
	err = decode(content, into)
	if err == nil && (blob.MediaType.IsImage() || blob.MediaType.IsIndex()) {
		err = checkKind(content, blob.MediaType)
	}
	if err != nil {
		return nil, reject("%s %s: %w", what, blob.Digest, err)
	}
	return content, nil
}

// decode refuses a repeated key, which one reader would merge and another replace.
func decode(content []byte, into any) error {
	var tree any
	repeated, err := strictjson.UnmarshalStrict(content, &tree, strictjson.DisallowDuplicateFields)
	if err := errors.Join(append(repeated, err)...); err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// checkKind refuses a document that one client could take for an index and another for a manifest.
func checkKind(content []byte, want types.MediaType) error {
	var head struct {
		SchemaVersion     int
		MediaType         types.MediaType
		Manifests, Layers []json.RawMessage
	}
	switch err := json.Unmarshal(content, &head); {
	case err != nil:
		return err
	case head.SchemaVersion != 2:
		return fmt.Errorf("its schema version is %d, not 2", head.SchemaVersion)
	case head.MediaType != "" && head.MediaType != want:
		return fmt.Errorf("it calls itself %q, but is listed as %q", head.MediaType, want)
	case len(head.Manifests) > 0 && len(head.Layers) > 0:
		return errors.New("it has both manifests and layers")
	}
	return nil
}

// descriptorOf describes a manifest or an index.
func descriptorOf(content []byte) v1.Descriptor {
	return v1.Descriptor{MediaType: types.MediaType(pullserver.MediaType(content)), Digest: digestOf(content), Size: int64(len(content))}
}

// Rejection says that an image is not what it claims or was expected to be. An error that is neither
// this nor a SourceError leaves the question open: a registry could not be reached, for example.
type Rejection struct{ error }

func (e Rejection) Unwrap() error { return e.error }

// Rejected makes a Rejection of a check that another package made.
func Rejected(err error) error { return Rejection{err} }

// SourceError says that what the user named is no image at all.
type SourceError struct{ error }

func (e SourceError) Unwrap() error { return e.error }

func reject(format string, args ...any) error { return Rejection{fmt.Errorf(format, args...)} }

func badSource(format string, args ...any) error { return SourceError{fmt.Errorf(format, args...)} }

// notFound reports whether a registry answered that it has no such thing.
func notFound(err error) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && answer.StatusCode == http.StatusNotFound
}
