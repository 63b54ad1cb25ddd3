package archive

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// entry is a file, a folder or a symbolic link.
type entry struct {
	name string
	mode fs.FileMode
	size int64
	// open reads a file, target is where a link leads, and children are a folder's.
	open     func() (io.ReadCloser, error)
	target   string
	children []*entry
}

func (e *entry) Name() string       { return path.Base(e.name) }
func (e *entry) Size() int64        { return e.size }
func (e *entry) Mode() fs.FileMode  { return e.mode }
func (e *entry) IsDir() bool        { return e.mode.IsDir() }
func (e *entry) ModTime() time.Time { return time.Time{} }
func (e *entry) Sys() any           { return nil }

var absolute = regexp.MustCompile(`^(/|[A-Za-z]:)`)

// cleanName returns an entry's name as a path of the file system.
func cleanName(name string) (string, error) {
	switch {
	case len(name) > maxName:
		return "", fmt.Errorf("the entry %.80q has a name longer than the limit of %d bytes", name, maxName)
	case strings.Contains(name, `\`):
		return "", fmt.Errorf("the entry %q has a backslash, which only Windows takes for a folder's end: pack the run with tar", name)
	case absolute.MatchString(name):
		return "", fmt.Errorf("the entry %q has an absolute path", name)
	case slices.Contains(strings.Split(name, "/"), ".."):
		return "", fmt.Errorf("the entry %q has .. in its path", name)
	case strings.ContainsRune(name, 0):
		return "", fmt.Errorf("the entry %q has a zero byte in its name", name)
	}
	return strings.Clone(path.Clean(name)), nil // a tar header's text is part of a larger one
}

// fold gives the same text for names that macOS or Windows takes for the same.
func fold(name string) string {
	parts := strings.Split(strings.ToLower(norm.NFC.String(name)), "/")
	for i, part := range parts {
		if trimmed := strings.TrimRight(part, ". "); trimmed != "" {
			parts[i] = trimmed
		}
	}
	return strings.Join(parts, "/")
}

var errTooMany = fmt.Errorf("it has more than the limit of %d files and folders", maxEntries)

// add takes an entry under the name that the archive gives it.
func (a *Archive) add(e *entry) (err error) {
	if a.listed++; a.listed > maxEntries {
		return errTooMany
	}
	if e.size < 0 || e.size > a.room {
		return errBomb
	}
	a.room -= e.size
	switch kind := e.mode.Type(); {
	case kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink:
		return fmt.Errorf("the entry %.200q is not a plain file, a folder or a link", e.name)
	case e.IsDir() && e.size > 0, !e.IsDir() && strings.HasSuffix(e.name, "/"):
		return fmt.Errorf("the entry %.200q is both a file and a folder", e.name)
	case len(e.target) > maxName:
		return fmt.Errorf("the link %.200q has a target longer than the limit of %d bytes", e.name, maxName)
	}
	if e.name, err = cleanName(e.name); err != nil {
		return err
	}
	// The Finder keeps attributes of files here, and does not unpack them as files.
	if strings.HasPrefix(e.name+"/", "__MACOSX/") && (e.IsDir() || e.mode.IsRegular() && strings.HasPrefix(e.Name(), "._")) {
		return nil
	}
	_, err = a.place(e)
	return err
}

// place puts e in its folder, which the archive need not list, and returns the entry of that name.
func (a *Archive) place(e *entry) (*entry, error) {
	key := fold(e.name)
	switch other := a.entries[key]; {
	case other == nil:
	case other.name != e.name:
		return nil, fmt.Errorf("it holds both %q and %q, which are one name on macOS or Windows", other.name, e.name)
	case other.IsDir() && e.IsDir():
		return other, nil
	case other.IsDir() || e.IsDir():
		return nil, fmt.Errorf("it holds %q both as a folder and as a file or link", e.name)
	default:
		return nil, fmt.Errorf("it holds %q twice", e.name)
	}
	parent, err := a.place(&entry{name: path.Dir(e.name), mode: fs.ModeDir})
	if err != nil {
		return nil, err
	}
	if len(a.entries) > maxEntries {
		return nil, errTooMany
	}
	a.entries[key], parent.children = e, append(parent.children, e)
	return e, nil
}

func (a *Archive) find(name string) *entry {
	if e := a.entries[fold(name)]; e != nil && e.name == name {
		return e
	}
	return nil
}

// Target returns the path that a symbolic link leads to, which the archive may not hold.
func (a *Archive) Target(name string) (target string, isLink bool) {
	e := a.find(name)
	switch {
	case e == nil || e.mode.Type() != fs.ModeSymlink:
		return "", false
	case path.IsAbs(e.target):
		return e.target, true
	}
	return path.Join(path.Dir(name), e.target), true
}

// ReadDir implements fs.ReadDirFS.
func (a *Archive) ReadDir(name string) (list []fs.DirEntry, err error) {
	e := a.find(name)
	if e == nil || !e.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: fs.ErrNotExist}
	}
	for _, child := range e.children {
		list = append(list, fs.FileInfoToDirEntry(child))
	}
	slices.SortFunc(list, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return list, nil
}

// Open implements fs.FS.
func (a *Archive) Open(name string) (fs.File, error) {
	switch e := a.find(name); {
	case e == nil:
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	case !e.mode.IsRegular():
		return openEntry{noContent{}, e}, nil
	default:
		content, err := e.open()
		if err != nil {
			return nil, err
		}
		return openEntry{content, e}, nil
	}
}

type openEntry struct {
	io.ReadCloser
	entry *entry
}

func (o openEntry) Stat() (fs.FileInfo, error) { return o.entry, nil }

type noContent struct{}

func (noContent) Read([]byte) (int, error) { return 0, errors.New("it is a folder or a link") }
func (noContent) Close() error             { return nil }
