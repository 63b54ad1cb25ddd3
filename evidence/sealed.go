package evidence

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
)

// Files opens the files that run.json lists. Reading one ends in an error, not io.EOF, if it is no
// longer what was sealed.
func (v Verification) Files() fs.FS {
	if v.files == nil {
		return sealedFS{v.Dir, v.Run.Files}
	}
	return checkedFS{v.files, v.Run.Files}
}

// sealedFS is checkedFS for a folder on disk.
type sealedFS struct {
	dir   string
	files []File
}

func (s sealedFS) Open(path string) (fs.File, error) {
	return checkedFS{folderFS(s.dir), s.files}.Open(path)
}

// folderFS opens nothing outside the folder that it names, and needs no closing.
type folderFS string

func (dir folderFS) Open(path string) (fs.File, error) {
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Without O_NONBLOCK, a named pipe in the file's place would never open.
	return root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// checkedFS opens only the listed files, and holds each to its hash.
type checkedFS struct {
	folder fs.FS
	files  []File
}

func (s checkedFS) Open(path string) (fs.File, error) {
	i := slices.IndexFunc(s.files, func(f File) bool { return f.Path == path })
	if i < 0 {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	file, err := s.folder.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s was sealed and cannot be opened: %v", path, err) //nolint:errorlint // It must not pass for a file that was never saved.
	}
	return &sealedFile{File: file, want: s.files[i], hash: sha256.New()}, nil
}

type sealedFile struct {
	fs.File
	want File
	hash hash.Hash
}

func (f *sealedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	f.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(f.hash.Sum(nil)) != f.want.SHA256 {
		err = fmt.Errorf("%s has changed since it was sealed", f.want.Path)
	}
	return n, err
}

func fileOf(path string, data []byte) File {
	return File{Path: path, Size: int64(len(data)), SHA256: hashOf(data)}
}

// hashBuffers save most of the system calls that io.Copy would make, and still fit a processor's cache.
var hashBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func hashFile(folder fs.FS, path string) (File, error) {
	file, err := folder.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	hash := sha256.New()
	buffer := hashBuffers.Get().(*[256 << 10]byte)
	defer hashBuffers.Put(buffer)
	// The wrapper hides the file's WriteTo, which would ignore the buffer.
	size, err := io.CopyBuffer(hash, struct{ io.Reader }{file}, buffer[:])
	return File{Path: path, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}

func sortedFiles(files []File) []File {
	return slices.SortedFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
}

// formatSums writes the list that sha256sum -c reads.
func formatSums(files []File) []byte {
	var sums bytes.Buffer
	for _, file := range sortedFiles(files) {
		fmt.Fprintf(&sums, "%s  %s\n", file.SHA256, file.Path)
	}
	return sums.Bytes()
}
