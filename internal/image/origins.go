package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	layoutIndex = "index.json"
	// repositoryPrefix is under a reserved domain, so that only a lab can resolve it.
	repositoryPrefix   = "assay.internal/"
	importedRepository = repositoryPrefix + "imported"
)

// origin is where an image is read from.
type origin struct {
	repository string
	// top is the index or the manifest at which reading starts.
	top  v1.Descriptor
	open func(v1.Descriptor) (io.ReadCloser, error)
	// listed are the entries of a layout's index.json, which may be several platforms' images.
	listed []v1.Descriptor
	// confirm, if set, checks that the origin's other ways to name the image lead to the same one.
	confirm func(Pin) error
	// tagged, for NAME:TAG@DIGEST, is what confirm found under the tag: top, or an index that holds it.
	tagged *v1.Descriptor
	// signatures, if set, lists the manifests that may hold signatures of a digest.
	signatures func(digest string) ([]v1.Descriptor, error)
	// remote origins are not asked for a layer that the store has. Local ones are always read in
	// full, so that a damaged archive is refused whatever the cache holds.
	remote bool
}

func openOrigin(ctx context.Context, source string) (origin, error) {
	info, err := os.Stat(source)
	switch {
	case err == nil && info.IsDir():
		return openLayout(folderFiles(source))
	case err == nil && !info.Mode().IsRegular():
		return origin{}, badSource("it is a pipe or a device; save the image to a file")
	case err == nil:
		return openArchive(ctx, source)
	case LooksLikePath(source):
		return origin{}, SourceError{err}
	}
	return openRegistry(ctx, source, userCredentials)
}

// LooksLikePath reports whether source names a file by its form alone. That keeps a mistyped file
// name from being sent to a registry as an image's name.
func LooksLikePath(source string) bool {
	file, _, _ := strings.Cut(source, "@")
	return pathForm.MatchString(file)
}

// pathForm has what no image's name has, such as a drive or a backslash, and the endings of archives.
var pathForm = regexp.MustCompile(`^[/.]|^[A-Za-z]:/|\\|(/|\.tar|\.tar\.gz|\.tgz|\.tar\.zst)$`)

func openArchive(ctx context.Context, file string) (origin, error) {
	archive, err := scanArchive(ctx, file)
	if err != nil {
		return origin{}, err
	}
	switch {
	case archive.has(layoutIndex):
		return openLayout(archive.open)
	case archive.has(dockerManifest):
		return openDockerArchive(ctx, archive)
	}
	return origin{}, badSource("neither a whole OCI archive nor one image saved by Docker: it has no %s and no %s", layoutIndex, dockerManifest)
}

// files opens the members of a folder or an archive.
type files func(name string) (io.ReadCloser, error)

// folderFiles follows links, as build tools make them. Whatever they lead to must match its digest.
func folderFiles(dir string) files {
	return func(name string) (io.ReadCloser, error) {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
			return nil, reject("%s is not a regular file", name)
		}
		return os.Open(file)
	}
}

func (open files) read(name string) ([]byte, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := readDocument(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return content, nil
}

func (open files) decode(name string, into any) error {
	content, err := open.read(name)
	if err != nil {
		return err
	}
	if err := decode(content, into); err != nil {
		return reject("%s: %w", name, err)
	}
	return nil
}

func layoutPath(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }

// openLayout starts below index.json, which belongs to the layout and not to the image.
func openLayout(open files) (origin, error) {
	var index v1.IndexManifest
	if err := open.decode(layoutIndex, &index); errors.Is(err, fs.ErrNotExist) {
		return origin{}, badSource("not an OCI layout: %w", err)
	} else if err != nil {
		return origin{}, err
	}
	// `cosign save` lists an image's signatures and attestations beside it.
	attached := func(entry v1.Descriptor) bool {
		kind := entry.Annotations["kind"]
		return kind == "dev.cosignproject.cosign/sigs" || kind == "dev.cosignproject.cosign/atts"
	}
	listed := slices.DeleteFunc(slices.Clone(index.Manifests), attached)
	top, err := choose(listed)
	return origin{
		repository: importedRepository,
		top:        top,
		listed:     listed,
		open:       func(blob v1.Descriptor) (io.ReadCloser, error) { return open(layoutPath(blob.Digest)) },
		confirm:    func(pin Pin) error { return checkDockerView(open, pin) },
		signatures: func(string) ([]v1.Descriptor, error) {
			return slices.DeleteFunc(slices.Clone(index.Manifests), func(entry v1.Descriptor) bool { return !attached(entry) }), nil
		},
	}, err
}
