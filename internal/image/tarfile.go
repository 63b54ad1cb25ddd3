package image

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

const (
	maxMembers = 10_000
	maxLinks   = 8
)

// tarFile is an archive whose members are read in place, so that nothing is ever written by its name.
type tarFile struct {
	path    string
	members map[string]member
}

type member struct {
	position int
	size     int64
	// link is the member that this one stands for, as Docker writes a layer that it already has.
	link string
}

// scanArchive lists the members. It refuses an archive that would unpack to something else than is
// read here.
func scanArchive(ctx context.Context, file string) (*tarFile, error) {
	stream, err := openTar(file)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	t := &tarFile{path: file, members: map[string]member{}}
	archive := tar.NewReader(stream)
	var holes sparseFiles
	for position := range maxMembers {
		header, err := archive.Next()
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, io.EOF):
			return t, t.checkFolders()
		case errors.Is(err, errBomb):
			return nil, Rejection{err}
		case errors.As(err, new(*fs.PathError)):
			return nil, err
		case err != nil && position == 0:
			return nil, badSource("it is not a tar archive: %w", err)
		case err != nil:
			return nil, reject("the archive is cut short or damaged: %w", err)
		}
		if err := holes.add(header); err != nil {
			return nil, Rejection{err}
		}
		if err := t.add(position, header); err != nil {
			return nil, err
		}
	}
	return nil, reject("the archive has more than %d members", maxMembers)
}

func (t *tarFile) add(position int, header *tar.Header) error {
	name, m := path.Clean(header.Name), member{position: position, size: header.Size}
	if leaves(name) {
		return reject("the archive's member %q lies outside it", header.Name)
	}
	switch header.Typeflag {
	case tar.TypeDir, tar.TypeXGlobalHeader:
		return nil
	case tar.TypeReg:
	case tar.TypeLink:
		m.link = path.Clean(header.Linkname)
	case tar.TypeSymlink:
		m.link = path.Join(path.Dir(name), header.Linkname)
	default:
		return reject("the archive's member %q is neither a file nor a folder", name)
	}
	if m.link != "" && (path.IsAbs(header.Linkname) || leaves(m.link)) {
		return reject("the archive's member %q is a link that leads outside it, to %q", name, header.Linkname)
	}
	if t.has(name) {
		return reject("the archive holds %q twice", name)
	}
	t.members[name] = m
	return nil
}

// leaves reports whether a clean name lies outside the archive. filepath.IsLocal would not do: on
// Windows it refuses the member sha256:HASH that crane writes.
func leaves(name string) bool { return path.IsAbs(name) || strings.HasPrefix(name+"/", "../") }

// checkFolders refuses a member beneath a link, which would overwrite another when unpacked.
func (t *tarFile) checkFolders() error {
	for name := range t.members {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if t.has(dir) {
				return reject("the archive's member %q lies beneath %q, which is no folder", name, dir)
			}
		}
	}
	return nil
}

func (t *tarFile) has(name string) bool {
	_, found := t.members[name]
	return found
}

func (t *tarFile) find(name string) (member, error) {
	for range maxLinks {
		m, found := t.members[path.Clean(name)]
		if !found {
			return m, fmt.Errorf("%q: %w", name, fs.ErrNotExist)
		}
		if m.link == "" {
			return m, nil
		}
		name = m.link
	}
	return member{}, reject("the archive's links loop at %q", name)
}

func (t *tarFile) open(name string) (io.ReadCloser, error) {
	m, err := t.find(name)
	if err != nil {
		return nil, err
	}
	stream, err := openTar(t.path)
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(stream)
	for range m.position + 1 {
		if _, err := archive.Next(); err != nil {
			return nil, errors.Join(fmt.Errorf("the archive changed while it was read: %w", err), stream.Close())
		}
	}
	return readCloser{archive, stream.Close}, nil
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

// openTar opens an archive that may be compressed. A plain one is returned as a file, in which a tar
// reader seeks past the members.
func openTar(name string) (io.ReadCloser, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	packing := compressionOf(bufio.NewReader(io.NewSectionReader(file, 0, 4)))
	if packing == plainTar {
		return file, nil
	}
	content, err := new(meter).open(packing, bufio.NewReaderSize(file, bufferSize))
	if err != nil {
		return nil, errors.Join(reject("the archive is cut short or damaged: %w", err), file.Close())
	}
	return readCloser{content, func() error { return errors.Join(content.Close(), file.Close()) }}, nil
}
