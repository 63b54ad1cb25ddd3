package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

const blockSize = 512

// listTar copies the files end to end into a spool, since a tar.gz can be read only from its start.
func (a *Archive) listTar(source io.Reader, gzipped bool) error {
	spool, err := newSpool()
	if err != nil {
		return spoolError(err)
	}
	a.content = spool
	packed := bufio.NewReaderSize(source, 256<<10)
	// This limit is for headers and padding. add holds the entries to it before they are read.
	stream := &io.LimitedReader{R: packed, N: a.room}
	if gzipped {
		stream.R = &gzipMembers{packed: packed}
	}
	if err = a.readTar(stream); stream.N == 0 {
		return errBomb
	}
	return err
}

func (a *Archive) readTar(stream *io.LimitedReader) error {
	for r := tar.NewReader(stream); ; {
		before := stream.N
		header, err := r.Next()
		switch {
		case errors.Is(err, io.EOF) && before-stream.N < 2*blockSize:
			return damaged(errors.New("it lacks the mark that ends a tar archive"))
		case errors.Is(err, io.EOF):
			return onlyPadding(stream)
		case errors.Is(err, tar.ErrHeader) && a.listed == 0:
			return errors.New("what it holds is not a tar archive")
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // add says what is wrong with a path
			return damaged(err)
		}
		if err := a.addMember(header, r); err != nil {
			return err
		}
	}
}

func (a *Archive) addMember(header *tar.Header, content io.Reader) error {
	for key := range header.PAXRecords {
		global := header.Typeflag == tar.TypeXGlobalHeader && (key == "path" || key == "linkpath" || key == "size")
		if global || strings.HasPrefix(key, "GNU.sparse.") {
			return fmt.Errorf("the entry %.200q has the header %.80q, which not every program follows", header.Name, key)
		}
	}
	e := &entry{name: header.Name, mode: fs.ModeIrregular, size: header.Size}
	switch header.Typeflag {
	case tar.TypeXGlobalHeader: // git archive notes its commit here
		return nil
	case tar.TypeReg:
		e.mode = 0
		if err := a.add(e); err != nil {
			return err
		}
		return a.keep(e, content)
	case tar.TypeDir:
		e.mode = fs.ModeDir
	case tar.TypeSymlink:
		e.mode, e.target = fs.ModeSymlink, strings.Clone(header.Linkname)
	case tar.TypeLink: // tar -h stores the files of latest so
		first := a.find(path.Clean(header.Linkname))
		if first == nil || !first.mode.IsRegular() || strings.Contains("/"+header.Linkname, "/../") {
			return fmt.Errorf("the entry %.200q is a hard link to %.200q, which is no file before it", header.Name, header.Linkname)
		}
		e.mode, e.size, e.open = 0, first.size, first.open
	}
	if header.Size > 0 && e.mode != fs.ModeIrregular {
		return fmt.Errorf("the entry %.200q is a folder or a link, and yet has content", header.Name)
	}
	return a.add(e)
}

// keep appends a file's content to the spool.
func (a *Archive) keep(e *entry, content io.Reader) error {
	start, err := a.content.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = io.Copy(a.content, content)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == a.content.Name() {
		return spoolError(err)
	} else if err != nil {
		return damaged(err)
	}
	e.open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(a.content, start, e.size)), nil }
	return nil
}

func spoolError(err error) error {
	return fmt.Errorf("it cannot be unpacked into the temporary folder, which TMPDIR names (TMP on Windows): %w", err)
}

var errTrailing = errors.New("it has more content after its end, which only some programs would unpack")

// onlyPadding reads to the end, where gzip has its checksum.
func onlyPadding(r io.Reader) error {
	for piece := make([]byte, 32<<10); ; {
		n, err := r.Read(piece)
		switch {
		case bytes.Count(piece[:n], []byte{0}) != n, errors.Is(err, errTrailing):
			return errTrailing
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return damaged(err)
		}
	}
}

// gzipMembers is a gzip reader that allows zeros at the end, with which the tar of macOS pads a pipe.
type gzipMembers struct {
	packed *bufio.Reader
	member gzip.Reader
	open   bool
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	if !g.open {
		if next, _ := g.packed.Peek(2); string(next) != "\x1f\x8b" {
			if err := onlyPadding(g.packed); err != nil {
				return 0, err
			}
			return 0, io.EOF
		}
		if err := g.member.Reset(g.packed); err != nil {
			return 0, err
		}
		g.member.Multistream(false)
		g.open = true
	}
	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		g.open, err = false, nil
	}
	return n, err
}
