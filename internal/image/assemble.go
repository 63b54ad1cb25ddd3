//go:build linux

package image

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sys/unix"
)

// recipe is all that an image is made from.
type recipe struct {
	Role   Role
	Config v1.Config
	// Files are keyed by their paths in the image.
	Files map[string]hostFile
}

// hostFile is a file to copy. The change time, unlike the modification time, cannot be set back.
type hostFile struct {
	Path    string
	Size    int64
	Inode   uint64
	Changed int64
}

var baseFiles = map[string]string{
	"/etc/passwd":        "root:x:0:0::/tmp:/sbin/nologin\nnonroot:x:65532:65532::/tmp:/sbin/nologin\n",
	"/etc/group":         "root:x:0:\nnonroot:x:65532:\n",
	"/etc/nsswitch.conf": "hosts: files dns\n",
}

func (r *recipe) addFile(source, target string) error {
	var stat unix.Stat_t
	if err := unix.Stat(source, &stat); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if r.Files == nil {
		r.Files = map[string]hostFile{}
	}
	r.Files[target] = hostFile{Path: source, Size: stat.Size, Inode: stat.Ino, Changed: stat.Ctim.Nano()}
	return nil
}

// assemble stores an image of one layer. The layer is not compressed: it never leaves the machine,
// and each node would spend seconds inflating it.
func (s *Store) assemble(ctx context.Context, r recipe) (Pin, error) {
	layer, err := s.put(ctx, r.writeLayer)
	if err != nil {
		return Pin{}, err
	}
	layer.MediaType = types.OCIUncompressedLayer
	r.Config.Env = append([]string{"PATH=" + programDir}, r.Config.Env...)
	config, err := s.putJSON(ctx, types.OCIConfigJSON, v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Config: r.Config,
		Created: v1.Time{Time: time.Unix(0, 0).UTC()},
		RootFS:  v1.RootFS{Type: "layers", DiffIDs: []v1.Hash{layer.Digest}},
	})
	if err != nil {
		return Pin{}, err
	}
	manifest, err := s.putJSON(ctx, types.OCIManifestSchema1, v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: config, Layers: []v1.Descriptor{layer},
	})
	if err != nil {
		return Pin{}, err
	}
	return Pin{
		Reference: repositoryPrefix + string(r.Role) + "@" + manifest.Digest.String(),
		Manifest:  manifest.Digest.String(),
		Config:    config.Digest.String(),
	}, nil
}

func (s *Store) putJSON(ctx context.Context, mediaType types.MediaType, document any) (v1.Descriptor, error) {
	content, err := json.Marshal(document)
	if err != nil {
		return v1.Descriptor{}, err
	}
	blob, err := s.putBytes(ctx, content)
	blob.MediaType = mediaType
	return blob, err
}

// writeLayer writes entries in sorted order, with no time, owner or mode taken from the host.
func (r *recipe) writeLayer(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, dir := range r.folders() {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: 0o755}
		if dir == "/tmp" {
			header.Mode = 0o1777
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(baseFiles)) {
		if err := addText(archive, name[1:], baseFiles[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if err := addHostFile(archive, tar.Header{Name: name[1:], Mode: 0o755}, r.Files[name].Path); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (r *recipe) folders() []string {
	folders := map[string]bool{"/etc": true, "/tmp": true}
	for name := range r.Files {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

func addText(archive *tar.Writer, name, content string) error {
	if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := io.WriteString(archive, content)
	return err
}

// addHostFile takes only the size and the content from source.
func addHostFile(archive *tar.Writer, header tar.Header, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
