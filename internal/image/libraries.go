//go:build linux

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
	"path/filepath"
	"slices"
	"strings"
)

// systemLibraryDirs are where distributions keep the C library. A library goes to the same path in
// the image, since the loader is copied from the host and has these paths built in.
var systemLibraryDirs = []string{"/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/usr/lib"}

// resolverPlugins are opened by glibc before 2.34 to look up a host name; no header lists them.
var resolverPlugins = []string{"libnss_files.so.2", "libnss_dns.so.2"}

// cgoLibraries are all that a Go program needs when cgo is on, as it is in a plain `go install`.
var cgoLibraries = []string{"libc.so.6", "libresolv.so.2", "libpthread.so.0", "libdl.so.2"}

const systemLoader = "/lib64/ld-linux-x86-64.so.2"

// privateLibraryDir is where conda's programs look first: their run path is $ORIGIN/../lib.
const privateLibraryDir = "/usr/local/lib"

// addProgram adds a program, its loader and every library that they need, looking in private first.
func (r *recipe) addProgram(source, target, private string) error {
	loader, needed, err := readLinkage(source)
	if err != nil {
		return err
	}
	if err := r.addFile(source, target); err != nil {
		return err
	}
	if loader == "" {
		return nil
	}
	if err := r.addFile(loader, loader); err != nil {
		return err
	}
	return r.addLibraries(source, append(needed, present(resolverPlugins)...), private)
}

// hostHelper lets the image run a program that an operator copies into it. It does not ask how that
// was linked, so that the image's digest does not depend on how Assay was installed.
func (r *recipe) hostHelper() error {
	if err := r.addFile(systemLoader, systemLoader); err != nil {
		return err
	}
	return r.addLibraries("a program built with cgo", present(slices.Concat(cgoLibraries, resolverPlugins)), "")
}

// present leaves out the libraries that this host does not have.
func present(libraries []string) []string {
	return slices.DeleteFunc(slices.Clone(libraries), func(name string) bool {
		_, _, found := findLibrary(name, "")
		return !found
	})
}

func (r *recipe) addLibraries(user string, names []string, private string) error {
	for _, name := range names {
		source, target, ok := findLibrary(name, private)
		if !ok {
			return fmt.Errorf("%s needs %s, which is in none of %s", user, name, strings.Join(systemLibraryDirs, ", "))
		}
		if _, added := r.Files[target]; added {
			continue
		}
		_, needed, err := readLinkage(source)
		if err != nil {
			return err
		}
		if err := r.addFile(source, target); err != nil {
			return err
		}
		if err := r.addLibraries(source, needed, private); err != nil {
			return err
		}
	}
	return nil
}

func findLibrary(name, private string) (source, target string, ok bool) {
	if private != "" {
		if _, err := os.Stat(filepath.Join(private, name)); err == nil {
			return filepath.Join(private, name), privateLibraryDir + "/" + name, true
		}
	}
	for _, dir := range systemLibraryDirs {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name), dir + "/" + name, true
		}
	}
	return "", "", false
}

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
