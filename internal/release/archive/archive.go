// Package archive reads the zip or tar.gz in which a CI system hands out evidence. It writes nothing
// under an entry's name, and refuses an archive that another program might unpack differently.
package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The limits, which docs/reference/input.md states.
const (
	maxEntries = 200_000
	maxName    = 1024
	// Logs shrink to a fiftieth at best, and zeros to a thousandth.
	freeUnpacking = 1 << 30
	maxRatio      = 100
	maxUnpacked   = 32 << 30
)

var (
	// ErrNone says that a path neither names a regular file nor leads through one.
	ErrNone = errors.New("no file is in the path")
	// ErrFormat says that the file is something else than an archive.
	ErrFormat = errors.New("it is not a zip or tar.gz archive")
)

// Archive is an open archive, as a file system that follows no link.
type Archive struct {
	// Path names the archive's file as the user did.
	Path string

	// content holds the entries' bytes: the zip itself, or a spool.
	content *os.File
	// entries are keyed by their folded names.
	entries map[string]*entry
	listed  int
	// room is how many more bytes may be unpacked.
	room int64
}

// Open opens ARCHIVE or ARCHIVE/path/inside. It returns that path too, or "." if there is none.
func Open(name string) (a *Archive, inside string, err error) {
	file, inside, size := split(name)
	if file == "" {
		return nil, "", ErrNone
	}
	source, err := os.Open(file)
	if err != nil {
		return nil, "", err
	}
	a = &Archive{
		Path: file, content: source, entries: map[string]*entry{".": {name: ".", mode: fs.ModeDir}},
		room: min(freeUnpacking+maxRatio*min(size, maxUnpacked), maxUnpacked),
	}
	if err := a.list(source, size); err != nil {
		_ = a.Close()
		return nil, "", fmt.Errorf("%s: %w", file, err)
	}
	return a, inside, nil
}

// split finds the regular file that name is or leads through, if there is one.
func split(name string) (file, inside string, size int64) {
	for file, inside = name, "."; file != ""; {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file, inside, info.Size()
		} else if err == nil {
			break
		}
		dir, last := filepath.Split(file)
		if dir = strings.TrimSuffix(filepath.FromSlash(dir), string(filepath.Separator)); dir == file {
			break
		}
		file, inside = dir, path.Join(last, inside)
	}
	return "", "", 0
}

// list goes by the content, since a download often has no extension or the wrong one.
func (a *Archive) list(source *os.File, size int64) error {
	head := make([]byte, 512)
	if _, err := source.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch gzipped := bytes.HasPrefix(head, []byte("\x1f\x8b")); {
	case bytes.HasPrefix(head, []byte(localSignature)), bytes.HasPrefix(head, []byte(endSignature)):
		return a.listZip(size)
	case gzipped, bytes.HasPrefix(head[257:], []byte("ustar")):
		defer source.Close()
		return a.listTar(source, gzipped)
	}
	return ErrFormat
}

// Close releases the archive, and any space that it took in the temporary folder.
func (a *Archive) Close() error { return a.content.Close() }

// Name spells a path inside the archive as Open takes it.
func (a *Archive) Name(inside string) string {
	if inside == "." {
		return a.Path
	}
	return a.Path + string(filepath.Separator) + filepath.FromSlash(inside)
}

// OpenFile opens a file on disk or, for ARCHIVE/path/inside, in an archive.
func OpenFile(name string) (io.ReadCloser, error) {
	if file, inside, _ := split(name); file == "" || inside == "." {
		return os.Open(name)
	}
	a, inside, err := Open(name)
	if err != nil {
		return nil, err
	}
	e := a.find(inside)
	if e == nil || !e.mode.IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s holds no file %s", a.Path, inside), a.Close())
	}
	content, err := e.open()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), a.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{content, a}, nil
}

var errBomb = fmt.Errorf("it unpacks to more than the limit of %d GiB plus %d times its own size, or %d GiB in all",
	freeUnpacking>>30, maxRatio, maxUnpacked>>30)

func damaged(err error) error {
	return fmt.Errorf("the archive is cut short or damaged, so download it again: %w", err)
}
