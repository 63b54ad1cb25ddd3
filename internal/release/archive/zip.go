package archive

import (
	"archive/zip"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
)

const (
	localSignature     = "PK\x03\x04"
	directorySignature = "PK\x01\x02"
	endSignature       = "PK\x05\x06"
	longEndSignature   = "PK\x06\x06"
	// The sizes of records without their texts. A long end is that of Zip64, with its locator.
	directorySize, endSize, longEndSize = 46, 22, 76

	encryptedFlag = 1 << 0
	// descriptorFlag says that an entry's sizes follow its content.
	descriptorFlag = 1 << 3
	// unicodePathField holds a second name, which only some programs prefer.
	unicodePathField = 0x7075
)

// listZip believes the declared sizes, since the zip package reads no entry beyond its own.
func (a *Archive) listZip(size int64) error {
	r, err := zip.NewReader(a.content, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // add says what is wrong with a path
		return damaged(err)
	}
	for _, f := range r.File {
		e := &entry{name: f.Name, mode: f.Mode().Type(), size: int64(f.UncompressedSize64), open: f.Open}
		switch {
		case f.Flags&encryptedFlag != 0:
			return fmt.Errorf("the entry %.200q is encrypted: unpack the archive first", f.Name)
		case f.Method != zip.Store && f.Method != zip.Deflate:
			return fmt.Errorf("the entry %.200q is compressed with method %d, not deflate: unpack the archive first", f.Name, f.Method)
		case e.mode == fs.ModeSymlink:
			if e.target, err = targetOf(f); err != nil {
				return damaged(err)
			}
		}
		if err := a.add(e); err != nil {
			return err
		}
	}
	directory, err := checkEntries(a.content, r.File)
	if err != nil {
		return err
	}
	return checkEnd(a.content, directory, r)
}

func targetOf(link *zip.File) (string, error) {
	content, err := link.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, maxName+1))
	return string(target), err
}

// checkEntries holds the directory at the end of a zip, which is what Assay reads, to the entries as a
// program finds them that reads from the start: the same ones, with no gap and no overlap. It returns where they end.
func checkEntries(file io.ReaderAt, files []*zip.File) (int64, error) {
	starts := map[*zip.File]int64{}
	for _, f := range files {
		var err error
		if starts[f], err = f.DataOffset(); err != nil {
			return 0, damaged(err)
		}
	}
	var at int64
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b *zip.File) int { return cmp.Compare(starts[a], starts[b]) }) {
		if !headerAgrees(io.NewSectionReader(file, at, max(starts[f]-at, 0)), f) {
			return 0, fmt.Errorf("the zip's directory and its content disagree at the entry %q, so programs would unpack it differently", f.Name)
		}
		if at = starts[f] + int64(f.CompressedSize64); f.Flags&descriptorFlag != 0 {
			at += descriptorSize(file, at)
		}
	}
	return at, nil
}

// checkEnd requires the directory to follow the entries at once, and to be the last thing in the file.
func checkEnd(file io.ReaderAt, at int64, r *zip.Reader) error {
	unlisted := len(r.File) > 0 && signatureAt(file, at) != directorySignature
	for _, f := range r.File {
		at += int64(directorySize + len(f.Name) + len(f.Extra) + len(f.Comment))
	}
	if signatureAt(file, at) == longEndSignature {
		at += longEndSize
	}
	if unlisted || signatureAt(file, at) != endSignature {
		return errors.New("the zip has content that its directory does not list, so programs would unpack it differently")
	}
	at += int64(endSize + len(r.Comment))
	return onlyPadding(io.NewSectionReader(file, at, math.MaxInt64-at))
}

// headerAgrees reports whether the section is exactly one local header, which says what the directory does.
func headerAgrees(section *io.SectionReader, f *zip.File) bool {
	var h struct {
		Signature                          [4]byte
		Version, Flags, Method, Time, Date uint16
		CRC32, Packed, Size                uint32
		NameSize, ExtraSize                uint16
	}
	if binary.Read(section, binary.LittleEndian, &h) != nil || string(h.Signature[:]) != localSignature {
		return false
	}
	rest := make([]byte, int(h.NameSize)+int(h.ExtraSize))
	if _, err := io.ReadFull(section, rest); err != nil || section.Size() != int64(binary.Size(h)+len(rest)) {
		return false
	}
	same := func(local uint32, listed uint64) bool { return uint64(local) == listed || local == math.MaxUint32 }
	sized := f.Flags&descriptorFlag != 0 || h.CRC32 == f.CRC32 && same(h.Packed, f.CompressedSize64) && same(h.Size, f.UncompressedSize64)
	return sized && h.Method == f.Method && (h.Flags^f.Flags)&(encryptedFlag|descriptorFlag) == 0 &&
		string(rest[:h.NameSize]) == f.Name && !renames(rest[h.NameSize:], f.Name) && !renames(f.Extra, f.Name)
}

// renames reports whether an entry's extra fields give it another name.
func renames(extra []byte, name string) bool {
	for len(extra) >= 4 {
		id, end := binary.LittleEndian.Uint16(extra), min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		// The name follows a version and a checksum.
		if id == unicodePathField && end > 9 && string(extra[9:end]) != name {
			return true
		}
		extra = extra[end:]
	}
	return false
}

// descriptorSize goes by what follows, since a descriptor may lack its signature and may have long sizes.
func descriptorSize(file io.ReaderAt, at int64) int64 {
	for _, size := range []int64{16, 24, 12, 20} {
		if next := signatureAt(file, at+size); next == localSignature || next == directorySignature {
			return size
		}
	}
	return 0
}

func signatureAt(file io.ReaderAt, at int64) string {
	var signature [4]byte
	_, _ = file.ReadAt(signature[:], at) // what cannot be read is no signature
	return string(signature[:])
}
