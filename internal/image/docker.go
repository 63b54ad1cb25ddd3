package image

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const dockerManifest = "manifest.json"

// savedImage is one entry of Docker's manifest.json: the names of members of the archive.
type savedImage struct {
	Config string
	Layers []string
}

var digestInName = regexp.MustCompile(`([0-9a-f]{64})(\.json)?$`)

// openDockerArchive reads what `docker save` wrote before Docker 25. That format has no manifest of
// the registry's kind, so one is made; only the configuration's digest is the original.
func openDockerArchive(ctx context.Context, archive *tarFile) (origin, error) {
	saved, config, err := readSaved(archive)
	var manifest v1.Manifest
	if err == nil {
		manifest, err = saved.describe(ctx, archive, config)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return origin{}, reject("%s names a member that is missing: %w", dockerManifest, err)
	} else if err != nil {
		return origin{}, err
	}
	content, err := json.Marshal(manifest)
	if err != nil {
		return origin{}, err
	}
	top := v1.Descriptor{MediaType: manifest.MediaType, Digest: digestOf(content), Size: int64(len(content))}
	members := map[v1.Hash]string{manifest.Config.Digest: saved.Config}
	for i, layer := range manifest.Layers {
		// A repeated layer is read from one member, so the others must be that member too.
		if first, repeated := members[layer.Digest]; repeated && !archive.sameContent(ctx, first, saved.Layers[i]) {
			return origin{}, reject("layer %s is damaged: %q and %q differ", layer.Digest, first, saved.Layers[i])
		}
		members[layer.Digest] = saved.Layers[i]
	}
	open := func(blob v1.Descriptor) (io.ReadCloser, error) {
		if blob.Digest == top.Digest {
			return io.NopCloser(bytes.NewReader(content)), nil
		}
		return archive.open(members[blob.Digest])
	}
	return origin{repository: importedRepository, top: top, open: open}, nil
}

// readSaved returns the archive's one image and its configuration, which is named by its digest.
func readSaved(archive *tarFile) (savedImage, []byte, error) {
	var images []savedImage
	if err := files(archive.open).decode(dockerManifest, &images); err != nil {
		return savedImage{}, nil, err
	}
	if len(images) != 1 {
		return savedImage{}, nil, reject("it holds %d images; save the one to test alone", len(images))
	}
	saved := images[0]
	config, err := files(archive.open).read(saved.Config)
	if err != nil {
		return saved, nil, err
	}
	if named := digestInName.FindStringSubmatch(saved.Config); named != nil && named[1] != digestOf(config).Hex {
		return saved, nil, reject("configuration sha256:%s is damaged: its content has the digest %s", named[1], digestOf(config))
	}
	return saved, config, nil
}

// describe makes a manifest of the members as they are. Nothing is compressed for it, so its digest
// depends on the archive alone.
func (saved savedImage) describe(ctx context.Context, archive *tarFile, rawConfig []byte) (v1.Manifest, error) {
	manifest := v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1,
		Config: v1.Descriptor{MediaType: types.OCIConfigJSON, Digest: digestOf(rawConfig), Size: int64(len(rawConfig))},
	}
	var config v1.ConfigFile
	if err := decode(rawConfig, &config); err != nil {
		return manifest, reject("configuration %s: %w", manifest.Config.Digest, err)
	}
	if layers, listed := len(saved.Layers), len(config.RootFS.DiffIDs); layers != listed {
		return manifest, reject("it has %d layers, but its configuration lists %d", layers, listed)
	}
	if len(saved.Layers) > maxLayers {
		return manifest, tooManyLayers(len(saved.Layers))
	}
	allGzip := true
	for i, name := range saved.Layers {
		layer, err := archive.describeLayer(ctx, name, config.RootFS.DiffIDs[i])
		if err != nil {
			return manifest, err
		}
		manifest.Layers, allGzip = append(manifest.Layers, layer), allGzip && layer.MediaType == types.OCILayer
	}
	if allGzip { // the manifest that crane and ko would push for this archive
		manifest.MediaType, manifest.Config.MediaType = types.DockerManifestSchema2, types.DockerConfigJSON
		for i := range manifest.Layers {
			manifest.Layers[i].MediaType = types.DockerLayer
		}
	}
	return manifest, nil
}

// describeLayer hashes only a compressed member: a plain one must have its diff id as its digest.
func (t *tarFile) describeLayer(ctx context.Context, name string, diffID v1.Hash) (v1.Descriptor, error) {
	m, err := t.find(name)
	if err != nil {
		return v1.Descriptor{}, err
	}
	content, err := t.open(name)
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer content.Close()
	buffered := bufio.NewReaderSize(content, bufferSize)
	packing := compressionOf(buffered)
	layer := v1.Descriptor{MediaType: ociLayerTypes[packing], Digest: diffID, Size: m.size}
	if packing != plainTar {
		layer.Digest, err = newDigester(ctx, buffered).drain()
	}
	return layer, err
}

func (t *tarFile) sameContent(ctx context.Context, a, b string) bool {
	digest := func(name string) (v1.Hash, error) {
		content, err := t.open(name)
		if err != nil {
			return v1.Hash{}, err
		}
		defer content.Close()
		return newDigester(ctx, content).drain()
	}
	first, errA := digest(a)
	second, errB := digest(b)
	return errA == nil && errB == nil && first == second
}

// checkDockerView looks at the manifest.json that newer Dockers write beside index.json. `docker load`
// may follow it, so it must not lead to another image.
func checkDockerView(open files, pin Pin) error {
	var images []savedImage
	if err := open.decode(dockerManifest, &images); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, saved := range images {
		content, err := open.read(saved.Config)
		if err != nil {
			return reject("%s names a configuration that cannot be read: %w", dockerManifest, err)
		}
		// Docker loads even an image that claims another platform, so none is exempt.
		if got := digestOf(content).String(); got != pin.Config {
			return reject("%s and %s name different images: the configurations %s and %s; save only linux/amd64", layoutIndex, dockerManifest, pin.Config, got)
		}
	}
	return nil
}
