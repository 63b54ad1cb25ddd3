package evidencetest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Entry is a member of an archive: a file, or with Link a symbolic link.
type Entry struct{ Name, Text, Link string }

// Entries lists the files and links in a folder, with a prefix before each name.
func Entries(t testing.TB, dir, prefix string) (entries []Entry) {
	t.Helper()
	folder := os.DirFS(dir)
	require.NoError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		e := Entry{Name: prefix + path}
		if entry.Type() == fs.ModeSymlink {
			e.Link, err = fs.ReadLink(folder, path)
		} else {
			var data []byte
			data, err = fs.ReadFile(folder, path)
			e.Text = string(data)
		}
		entries = append(entries, e)
		return err
	}))
	return entries
}

// Packers make each kind of archive.
var Packers = map[string]func(testing.TB, ...Entry) []byte{
	"zip": Zip, "tar": Tar, "tar.gz": func(t testing.TB, entries ...Entry) []byte { return Gzip(t, Tar(t, entries...)) },
}

// Zip returns a zip archive.
func Zip(t testing.TB, entries ...Entry) []byte {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.Name, Method: zip.Deflate}
		if e.Link != "" {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		file, err := w.CreateHeader(header)
		require.NoError(t, err)
		_, err = file.Write([]byte(e.Text + e.Link))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// Tar returns a tar archive.
func Tar(t testing.TB, entries ...Entry) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		header := &tar.Header{Name: e.Name, Size: int64(len(e.Text)), Linkname: e.Link, Mode: 0o644}
		if e.Link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		require.NoError(t, w.WriteHeader(header))
		_, err := w.Write([]byte(e.Text))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// Gzip compresses data.
func Gzip(t testing.TB, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

// Download saves data as a file named artifact, and returns its path.
func Download(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "artifact")
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}
