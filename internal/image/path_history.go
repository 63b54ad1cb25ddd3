package image

import (
	"archive/tar"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// pathHistory follows one file and the folders above it through an image's layers.
type pathHistory struct {
	file string
	// folders are the file's, from the root down.
	folders []string
	found   map[string]entry
}

// entry is the latest tar entry for a path.
type entry struct {
	*tar.Header
	layer  int
	sha256 string
}

// CheckPath returns an error unless file can name a file in an image.
func CheckPath(file string) error {
	if !path.IsAbs(file) || path.Clean(file) != file || file == "/" || strings.Contains(file, "/"+whiteoutPrefix) {
		return badSource("%q is not the plain, absolute path of a file in the image, such as /manager", file)
	}
	return nil
}

func newPathHistory(file string) (*pathHistory, error) {
	if err := CheckPath(file); err != nil {
		return nil, err
	}
	l := &pathHistory{file: file, found: map[string]entry{}}
	for dir := file; dir != "/"; {
		dir = path.Dir(dir)
		l.folders = append(l.folders, dir)
	}
	slices.Reverse(l.folders)
	return l, nil
}

func inImage(name string) string { return path.Clean("/" + name) }

// walker applies one layer. Layers must be read in order.
func (l *pathHistory) walker(layer int) walker {
	return entries(func(header *tar.Header, content io.Reader) {
		name := inImage(header.Name)
		dir, base := path.Split(name)
		switch {
		case base == opaqueWhiteout:
			maps.DeleteFunc(l.found, func(p string, e entry) bool { return e.layer < layer && p != "/" && strings.HasPrefix(p, dir) })
		case strings.HasPrefix(base, whiteoutPrefix):
			gone := dir + strings.TrimPrefix(base, whiteoutPrefix)
			maps.DeleteFunc(l.found, func(p string, e entry) bool { return e.layer < layer && strings.HasPrefix(p+"/", gone+"/") })
		case name == l.file:
			l.found[name] = entry{header, layer, sha256Of(content)}
		case slices.Contains(l.folders, name):
			if header.Typeflag != tar.TypeDir {
				maps.DeleteFunc(l.found, func(p string, _ entry) bool { return strings.HasPrefix(p, name+"/") })
			}
			l.found[name] = entry{Header: header, layer: layer}
		}
	})
}

// original returns the file as the layers leave it, if it is one that can be replaced.
func (l *pathHistory) original() (entry, error) {
	for _, name := range append(slices.Clone(l.folders), l.file) {
		if e, found := l.found[name]; found && e.Linkname != "" {
			return e, reject("in the base, %s is a link to %q; give the path of the file itself", name, e.Linkname)
		}
	}
	e, found := l.found[l.file]
	if !found || e.Typeflag != tar.TypeReg {
		return e, reject("the base has no file %s", l.file)
	}
	return e, nil
}

// access is an entry's mode and owner.
type access struct {
	mode     int64
	uid, gid int
}

// impliedFolder is what runtimes give a folder that no entry describes.
var impliedFolder = access{mode: 0o755}

func accessOf(h *tar.Header) access { return access{h.Mode & 0o7777, h.Uid, h.Gid} }

func (a access) String() string {
	return fmt.Sprintf("mode %04o and owner %d:%d", a.mode, a.uid, a.gid)
}

func (l *pathHistory) folder(name string) access {
	if e, found := l.found[name]; found {
		return accessOf(e.Header)
	}
	return impliedFolder
}
