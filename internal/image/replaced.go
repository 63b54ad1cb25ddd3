package image

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	programMode = 0o755
	maxFaults   = 20
)

// Replacement is the one file in which an image differs from its base.
type Replacement struct {
	Base   Pin    `json:"base"`
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Before is the hash of the base's file.
	Before string `json:"before"`
}

// comparison gathers the proof that an image is its base and one layer, which replaces one file.
// The base's own layers are never read: the image's are shown to have their diff ids.
type comparison struct {
	base        *Image
	pathHistory *pathHistory
	seen        map[string]bool
	file        entry
	faults      []error
}

func compare(base, img *Image, file string) (*comparison, error) {
	l, err := newPathHistory(file)
	if err != nil {
		return nil, err
	}
	was, is := base.config.RootFS.DiffIDs, img.config.RootFS.DiffIDs
	if len(is) != len(was)+1 {
		return nil, reject("it has %d layers, and must have the base's %d and one more", len(is), len(was))
	}
	for i := range was {
		if is[i] != was[i] {
			return nil, reject("layer %d of the base was changed: its diff id is %s, not %s", i+1, is[i], was[i])
		}
	}
	changed, err := changedSettings(base, img)
	if err != nil {
		return nil, err
	}
	if len(changed) > 0 {
		return nil, reject("its runtime configuration differs from the base's in %q", changed)
	}
	return &comparison{base: base, pathHistory: l, seen: map[string]bool{}}, nil
}

// changedSettings compares the configurations both as Go runtimes read them, without regard to the
// case of keys, and as they are written, which covers the keys that this program does not know.
func changedSettings(base, img *Image) ([]string, error) {
	var changed []string
	if !reflect.DeepEqual(base.config.Platform(), img.config.Platform()) {
		changed = append(changed, "platform")
	}
	for _, view := range []func(*Image) (map[string]any, error){settingsAsRead, settingsAsWritten} {
		was, errBase := view(base)
		is, errImage := view(img)
		if err := errors.Join(errBase, errImage); err != nil {
			return nil, reject("its runtime configuration: %w", err)
		}
		for _, key := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))) {
			if !reflect.DeepEqual(was[key], is[key]) && (!unset(was[key]) || !unset(is[key])) {
				changed = append(changed, key)
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed), nil
}

func settingsAsRead(img *Image) (settings map[string]any, err error) {
	content, err := json.Marshal(img.config.Config)
	if err == nil {
		err = json.Unmarshal(content, &settings)
	}
	return settings, err
}

func settingsAsWritten(img *Image) (map[string]any, error) {
	var file struct{ Config map[string]any }
	err := json.Unmarshal(img.rawConfig, &file)
	return file.Config, err
}

// unset reports whether a JSON value says no more than leaving it out.
func unset(value any) bool {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Map, reflect.Slice:
		return v.Len() == 0
	default:
		return v.IsZero()
	}
}

func (c *comparison) walker(layer int) walker {
	if layer < len(c.base.config.RootFS.DiffIDs) {
		return c.pathHistory.walker(layer)
	}
	return func(added io.Reader) error {
		if err := entries(c.visitAdded)(added); err != nil {
			return err
		}
		// Some programs read on past the marker that ends an archive.
		_, err := io.Copy(onlyPadding{}, added)
		return err
	}
}

type onlyPadding struct{}

func (onlyPadding) Write(p []byte) (int, error) {
	if len(bytes.TrimLeft(p, "\x00")) > 0 {
		return 0, errors.New("it has data after the end of its archive")
	}
	return len(p), nil
}

func (c *comparison) fault(format string, args ...any) {
	if len(c.faults) < maxFaults {
		c.faults = append(c.faults, reject("the added layer "+format, args...))
	}
}

// plainRecords are the PAX records that only restate a header's fields.
var plainRecords = []string{"path", "size", "uid", "gid", "uname", "gname", "mtime", "atime", "ctime"}

func (c *comparison) visitAdded(header *tar.Header, content io.Reader) {
	name := inImage(header.Name)
	isFolder := slices.Contains(c.pathHistory.folders, name)
	switch {
	case slices.Contains(strings.Split(header.Name, "/"), ".."):
		c.fault("has the path %q, which climbs with ..", header.Name)
	case strings.HasPrefix(path.Base(name), whiteoutPrefix):
		c.fault("has the whiteout %q", name)
	case header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink:
		c.fault("makes %q a link to %q", name, header.Linkname)
	case name != c.pathHistory.file && !isFolder:
		c.fault("has the extra entry %q", name)
	case c.seen[name]:
		c.fault("has %s twice", name)
	case isFolder:
		c.visitFolder(name, header)
	default:
		c.visitFile(header, content)
	}
	for _, record := range slices.Sorted(maps.Keys(header.PAXRecords)) {
		if !slices.Contains(plainRecords, record) {
			c.fault("gives %q the extended attribute %q", name, record)
		}
	}
	if isFolder || name == c.pathHistory.file {
		c.seen[name] = true
	}
}

func (c *comparison) visitFolder(name string, header *tar.Header) {
	switch was, is := c.pathHistory.folder(name), accessOf(header); {
	case header.Typeflag != tar.TypeDir:
		c.fault("replaces the folder %s", name)
	case is != was:
		c.fault("gives the folder %s %s, where the base has %s", name, is, was)
	}
}

func (c *comparison) visitFile(header *tar.Header, content io.Reader) {
	c.file = entry{Header: header, sha256: sha256Of(content)}
	switch mode := accessOf(header).mode; {
	case header.Typeflag != tar.TypeReg:
		c.fault("makes %s something other than a regular file", c.pathHistory.file)
	case mode&0o6000 != 0:
		c.fault("gives %s a setuid or setgid bit (mode %04o)", c.pathHistory.file, mode)
	case mode != programMode:
		c.fault("gives %s the mode %04o, not %04o", c.pathHistory.file, mode, programMode)
	}
}

func (c *comparison) conclude(want string) (*Replacement, error) {
	file := c.pathHistory.file
	original, err := c.pathHistory.original()
	if err != nil {
		return nil, err
	}
	if !c.seen[file] {
		c.fault("does not hold %s", file)
	}
	for _, name := range c.pathHistory.folders[1:] {
		// Some runtimes would reset such a folder to root and 0755.
		if was := c.pathHistory.folder(name); !c.seen[name] && was != impliedFolder {
			c.fault("leaves out the folder %s, which has %s in the base", name, was)
		}
	}
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	switch is := c.file; {
	case (is.Uid != 0 || is.Gid != 0) && (is.Uid != original.Uid || is.Gid != original.Gid):
		return nil, reject("%s has the owner %d:%d, which is neither root nor the base's %d:%d", file, is.Uid, is.Gid, original.Uid, original.Gid)
	case want != "" && is.sha256 != want:
		return nil, reject("%s has the hash %s, not the expected %s", file, is.sha256, want)
	case is.sha256 == original.sha256:
		return nil, reject("%s is the same as in the base", file)
	}
	return &Replacement{Base: c.base.Pin, Path: file, Size: c.file.Size, SHA256: c.file.sha256, Before: original.sha256}, nil
}

// sha256Of hashes an entry. If reading fails, the tar reader reports that at the next entry.
func sha256Of(content io.Reader) string {
	hash, _, _ := v1.SHA256(content)
	return hash.Hex
}
