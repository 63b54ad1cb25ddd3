package evidence

import (
	"bufio"
	"bytes"
	"io/fs"
)

// conversion rewrites the line ends in a piece of a file. No piece ends between a CR and its LF.
type conversion func(piece []byte) []byte

func toLF(piece []byte) []byte   { return bytes.ReplaceAll(piece, []byte("\r\n"), []byte("\n")) }
func toCRLF(piece []byte) []byte { return bytes.ReplaceAll(piece, []byte("\n"), []byte("\r\n")) }

// conversionTo returns the conversion that gives the file that was found its sealed hash, or nil.
func conversionTo(sealed, found File, folder fs.FS) conversion {
	convert := toLF
	if found.Size < sealed.Size {
		convert = toCRLF
	}
	undone, err := hashFile(mendedFS{folder, transit{converted: map[string]conversion{found.Path: convert}}}, found.Path)
	// Only run.json knows sizes.
	if err != nil || undone.SHA256 != sealed.SHA256 || sealed.Size != 0 && undone.Size != sealed.Size {
		return nil
	}
	return convert
}

func (c conversion) open(file fs.File) fs.File {
	return &convertedFile{File: file, source: bufio.NewReaderSize(file, 64<<10), convert: c}
}

type convertedFile struct {
	fs.File
	source  *bufio.Reader
	convert conversion
	ready   []byte
	err     error
}

func (f *convertedFile) Read(p []byte) (int, error) {
	if len(f.ready) == 0 && f.err == nil {
		var piece []byte
		if piece, f.err = f.source.Peek(f.source.Size()); f.err == nil {
			piece = bytes.TrimSuffix(piece, []byte("\r"))
		}
		f.ready = f.convert(piece)
		_, _ = f.source.Discard(len(piece)) // it is in the buffer
	}
	if len(f.ready) == 0 {
		return 0, f.err
	}
	n := copy(p, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}
