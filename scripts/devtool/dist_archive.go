package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/host/version"
)

const sumsFile = "SHA256SUMS"

// packedAt is every member's time. GNU tar warns of a time of zero.
var packedAt = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// files are contents by their paths.
type files map[string][]byte

func (f files) sums() []byte {
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(f[name]), name)
	}
	return sums
}

// pack returns one archive of the files and their checksums, in the format that the target's system
// opens. It is in sorted order, with no time, owner or mode taken from the host.
func (f files) pack(product, target string) (files, error) {
	folder := product + "-" + version.Number + "-" + strings.ReplaceAll(target, "/", "-")
	content := maps.Clone(f)
	content[sumsFile] = f.sums()
	ending, write := ".tar.gz", content.writeTar
	if path.Dir(target) == "windows" {
		ending, write = ".zip", content.writeZip
	}
	var packed bytes.Buffer
	err := write(&packed, folder)
	return files{folder + ending: packed.Bytes()}, err
}

func modeOf(name string) fs.FileMode {
	if strings.HasPrefix(name, "bin/") || strings.HasPrefix(name, "libexec/") {
		return 0o755
	}
	return 0o644
}

func (f files) writeTar(w io.Writer, folder string) error {
	zipper := gzip.NewWriter(w)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header := &tar.Header{Name: path.Join(folder, name), Size: int64(len(f[name])), Mode: int64(modeOf(name)), ModTime: packedAt}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f[name]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipper.Close())
}

func (f files) writeZip(w io.Writer, folder string) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header := &zip.FileHeader{Name: path.Join(folder, name), Method: zip.Deflate, Modified: packedAt}
		header.SetMode(modeOf(name))
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(f[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
