package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/assay/assay/internal/sudo"
)

const (
	layoutIndex        = "index.json"
	importedRepository = repositoryPrefix + "imported"
)

func layoutPath(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }

func openRegistry(ctx context.Context, source string) (origin, error) {
	ref, err := name.ParseReference(source)
	if err != nil {
		return origin{}, fmt.Errorf("it is neither a file nor an image reference: %w", err)
	}
	puller, err := remote.NewPuller(remote.WithAuthFromKeychain(authn.NewMultiKeychain(invokerKeychain{}, authn.DefaultKeychain)))
	if err != nil {
		return origin{}, err
	}
	top, err := puller.Get(ctx, ref)
	if err != nil {
		return origin{}, err
	}
	open := func(blob v1.Descriptor) (io.ReadCloser, error) {
		byDigest := ref.Context().Digest(blob.Digest.String())
		switch {
		case blob.Digest == top.Digest:
			return io.NopCloser(bytes.NewReader(top.Manifest)), nil
		case blob.MediaType.IsImage() || blob.MediaType.IsIndex():
			child, err := puller.Get(ctx, byDigest)
			if err != nil {
				return nil, err
			}
			return io.NopCloser(bytes.NewReader(child.Manifest)), nil
		}
		layer, err := puller.Layer(ctx, byDigest)
		if err != nil {
			return nil, err
		}
		return layer.Compressed()
	}
	repository := ref.Context().Name()
	if ref.Context().RegistryStr() == name.DefaultRegistry {
		repository = "docker.io/" + ref.Context().RepositoryStr()
	}
	return origin{repository: repository, top: top.Descriptor, open: open, remote: true}, nil
}

// invokerKeychain reads the Docker credentials of the user behind sudo, whose HOME sudo has replaced.
type invokerKeychain struct{}

func (invokerKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	invoker, ok := sudo.Invoker()
	if !ok || invoker.Home == "" || os.Getenv("DOCKER_CONFIG") != "" {
		return authn.Anonymous, nil
	}
	file, err := config.Load(filepath.Join(invoker.Home, ".docker"))
	if err != nil {
		return nil, err
	}
	key := target.RegistryStr()
	if key == name.DefaultRegistry {
		key = authn.DefaultAuthKey
	}
	saved, err := file.GetAuthConfig(key)
	if err != nil {
		return nil, err
	}
	auth := authn.AuthConfig{Username: saved.Username, Password: saved.Password, IdentityToken: saved.IdentityToken, RegistryToken: saved.RegistryToken}
	if auth == (authn.AuthConfig{}) {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(auth), nil
}

// files opens the members of a folder or an archive.
type files func(name string) (io.ReadCloser, error)

func folderFiles(dir string) files {
	return func(name string) (io.ReadCloser, error) { return os.Open(filepath.Join(dir, name)) }
}

// openLayout starts below index.json, which belongs to the layout and not to the image.
func openLayout(open files) (origin, error) {
	file, err := open(layoutIndex)
	if err != nil {
		return origin{}, fmt.Errorf("not an OCI layout: %w", err)
	}
	defer file.Close()
	index, err := readDocument(file)
	if err != nil {
		return origin{}, fmt.Errorf("%s: %w", layoutIndex, err)
	}
	top, err := choose(index)
	openBlob := func(blob v1.Descriptor) (io.ReadCloser, error) { return open(layoutPath(blob.Digest)) }
	return origin{repository: importedRepository, top: top, open: openBlob}, err
}

func openArchive(file string) (origin, error) {
	from, err := openLayout(archiveFiles(file))
	if !errors.Is(err, fs.ErrNotExist) {
		return from, err
	}
	return openDockerArchive(file)
}

// openDockerArchive reads what `docker save` wrote before Docker 25. That format has no manifest of
// the registry's kind, so one is made; only the configuration's digest is the original.
func openDockerArchive(file string) (origin, error) {
	img, err := tarball.Image(func() (io.ReadCloser, error) { return openTar(file) }, nil)
	if err != nil {
		return origin{}, fmt.Errorf("neither a whole OCI archive nor one image saved by Docker: %w", err)
	}
	if err := checkDiffIDs(img); err != nil {
		return origin{}, err
	}
	top, err := partial.Descriptor(img)
	if err != nil {
		return origin{}, err
	}
	open := func(blob v1.Descriptor) (io.ReadCloser, error) {
		if blob.Digest == top.Digest {
			manifest, err := img.RawManifest()
			return io.NopCloser(bytes.NewReader(manifest)), err
		}
		layer, err := img.LayerByDigest(blob.Digest)
		if blob.MediaType.IsConfig() {
			layer, err = partial.ConfigLayer(img)
		}
		if err != nil {
			return nil, err
		}
		return layer.Compressed()
	}
	return origin{repository: importedRepository, top: *top, open: open}, nil
}

// checkDiffIDs holds the layers against the configuration, the only digests that such an archive has.
func checkDiffIDs(img v1.Image) error {
	configuration, err := img.ConfigFile()
	if err != nil {
		return err
	}
	layers, err := img.Layers()
	if err != nil {
		return err
	}
	want := configuration.RootFS.DiffIDs
	if len(layers) != len(want) {
		return fmt.Errorf("it has %d layers, but its configuration lists %d", len(layers), len(want))
	}
	for i, layer := range layers {
		content, err := layer.Uncompressed()
		if err != nil {
			return err
		}
		got, _, err := v1.SHA256(content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
		if got != want[i] {
			return fmt.Errorf("layer %s is damaged: its content has the digest %s", want[i], got)
		}
	}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// archiveFiles reads members in place, so that nothing from the archive is ever written by its name.
func archiveFiles(file string) files {
	return func(name string) (io.ReadCloser, error) {
		stream, err := openTar(file)
		if err != nil {
			return nil, err
		}
		archive := tar.NewReader(stream)
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				err = fmt.Errorf("%s: %w", name, fs.ErrNotExist)
			}
			if err != nil {
				return nil, errors.Join(fmt.Errorf("read the archive: %w", err), stream.Close())
			}
			if path.Clean(header.Name) == name {
				return readCloser{archive, stream}, nil
			}
		}
	}
}

// openTar opens an archive that may be compressed with gzip.
func openTar(name string) (io.ReadCloser, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	if inflated, err := gzip.NewReader(file); err == nil {
		return readCloser{inflated, file}, nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
