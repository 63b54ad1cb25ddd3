package image

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
)

// readLinkage returns the loader and the libraries that an ELF file names; a static one has neither.
// Like the loader it reads only segments. Package elf insists on sections, which conda's patching
// leaves broken in Go programs.
func readLinkage(path string) (loader string, needed []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	segments, err := readSegments(file)
	if err != nil {
		return "", nil, fmt.Errorf("%s is not a program for linux/amd64: %w", path, err)
	}
	for _, segment := range segments {
		switch elf.ProgType(segment.Type) {
		case elf.PT_INTERP:
			loader, err = stringAt(file, segment.Off)
		case elf.PT_DYNAMIC:
			needed, err = readNeeded(file, segments, segment)
		}
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return loader, needed, nil
}

func readSegments(file io.ReaderAt) ([]elf.Prog64, error) {
	var header elf.Header64
	if err := binary.Read(from(file, 0), binary.LittleEndian, &header); err != nil {
		return nil, err
	}
	if string(header.Ident[:4]) != elf.ELFMAG {
		return nil, errors.New("it has no ELF header")
	}
	if machine := elf.Machine(header.Machine); machine != elf.EM_X86_64 {
		return nil, fmt.Errorf("it is built for %s", machine)
	}
	segments := make([]elf.Prog64, header.Phnum)
	return segments, binary.Read(from(file, header.Phoff), binary.LittleEndian, segments)
}

func readNeeded(file io.ReaderAt, segments []elf.Prog64, dynamic elf.Prog64) ([]string, error) {
	var table uint64
	var offsets []uint64
	entries := from(file, dynamic.Off)
	for entry := (elf.Dyn64{Tag: -1}); elf.DynTag(entry.Tag) != elf.DT_NULL; {
		if err := binary.Read(entries, binary.LittleEndian, &entry); err != nil {
			return nil, err
		}
		switch elf.DynTag(entry.Tag) {
		case elf.DT_STRTAB:
			table = fileOffset(segments, entry.Val)
		case elf.DT_NEEDED:
			offsets = append(offsets, entry.Val)
		}
	}
	var needed []string
	for _, offset := range offsets {
		name, err := stringAt(file, table+offset)
		if err != nil {
			return nil, err
		}
		needed = append(needed, name)
	}
	return needed, nil
}

// fileOffset returns where the file has what is loaded at an address.
func fileOffset(segments []elf.Prog64, address uint64) uint64 {
	for _, s := range segments {
		if elf.ProgType(s.Type) == elf.PT_LOAD && s.Vaddr <= address && address < s.Vaddr+s.Filesz {
			return address - s.Vaddr + s.Off
		}
	}
	return address
}

func stringAt(file io.ReaderAt, offset uint64) (string, error) {
	text, err := from(file, offset).ReadString(0)
	return strings.TrimSuffix(text, "\x00"), err
}

func from(file io.ReaderAt, offset uint64) *bufio.Reader {
	return bufio.NewReader(io.NewSectionReader(file, int64(offset), math.MaxInt32))
}
